#include "simulate/path.h"

#include <stdlib.h>

#include "simulate/log.h"
#include "translate/address_map.h"
#include "translate/places.h"

/// Most edges are taken, but a path is as long as its tree is deep, so it waits until then.
struct edge_definition {
	const struct block *block;
	const struct block *target;
	uint8_t executed;
	bool is_call;
};

/// The instructions of one block that a pass runs.
struct step {
	const struct block *block;
	unsigned executed;
	/// Where the pass goes from there.
	uint64_t next;
};

struct builder {
	struct path *path;
	struct stretch *stretch;
	struct fetch *next_fetch;
	struct access *next_access;
	struct branch *next_branch;
	/// The line of the last byte that was fetched, or 0.
	uint64_t last_line;
};

struct path **paths;
/// By slot.
static struct address_map definitions;

void paths_init(void)
{
	paths = engine_map(COUNT_MAX_SLOTS * sizeof(*paths));
}

void simulation_define_edge(uint32_t slot, const struct block *block, unsigned executed,
			    enum count_edge_kind kind, const struct block *target)
{
	struct edge_definition *edge = cache_allocate(sizeof(*edge));
	*edge = (struct edge_definition){block, target, (uint8_t)executed,
					 kind != COUNT_EDGE_PLAIN};
	*address_map_at(&definitions, slot) = edge;
}

static void add_fetch(struct builder *builder, const struct access *access)
{
	uint64_t line_bytes = simulation_settings.caches[CACHE_I1].line_bytes;
	uint64_t address = (uint64_t)access->displacement;
	uint64_t last_line = (address + access->size_bytes - 1) / line_bytes;
	bool starts_in_last = address / line_bytes == builder->last_line;
	if (starts_in_last && last_line == builder->last_line)
		return;
	builder->last_line = last_line;
	*builder->next_fetch++ =
		(struct fetch){address, access->slot, access->size_bytes, starts_in_last};
	builder->stretch->fetch_count++;
}

static void add_access(struct builder *builder, const struct access *access)
{
	*builder->next_access++ = *access;
	builder->stretch->access_count++;
	bool is_write = access->event == EVENT_D1_WRITE_MISSES;
	builder->path->fixed_events[is_write ? EVENT_DATA_WRITES : EVENT_DATA_READS]++;
}

static void begin_stretch(struct builder *builder, struct stretch *stretch)
{
	stretch->fetches = builder->next_fetch;
	stretch->accesses = builder->next_access;
	stretch->branches = builder->next_branch;
	builder->stretch = stretch;
}

static void add_ending(struct builder *builder, const struct step *step)
{
	const struct block *block = step->block;
	const struct block_plan *plan = block->plan;
	struct path *path = builder->path;
	uint64_t address = block_address_after(block, block->instruction_count - 1);
	if (plan->repeat) {
		struct stretch *next = cache_allocate(sizeof(*next));
		builder->stretch->repeat = block;
		builder->stretch->next = next;
		begin_stretch(builder, next);
	} else if (plan->ending == ENDING_RETURN) {
		path->returns = true;
	} else if (plan->ending == ENDING_BRANCH && plan->branch_slot) {
		*builder->next_branch++ = (struct branch){
			(uint16_t)address, step->next != block_end(block), plan->branch_slot};
		builder->stretch->branch_count++;
		path->fixed_events[EVENT_BRANCHES]++;
	} else if (plan->branch_slot) {
		path->indirect_slot = plan->branch_slot;
		path->indirect_address = address;
		path->fixed_events[EVENT_INDIRECT_BRANCHES]++;
	}
}

static void add_step(struct builder *builder, const struct step *step)
{
	const struct block_plan *plan = step->block->plan;
	for (uint32_t i = 0; i < plan->access_count; i++) {
		const struct access *access = &plan->accesses[i];
		if (access->position >= step->executed)
			break;
		if (access->event == EVENT_I1_MISSES)
			add_fetch(builder, access);
		else
			add_access(builder, access);
	}
	if (step->executed == step->block->instruction_count)
		add_ending(builder, step);
}

/// Returns the steps from the root on, for the caller to free.
static struct step *list_steps(struct step last, size_t *count)
{
	*count = 0;
	for (const struct block *block = last.block; block; block = block->plan->parent)
		++*count;
	struct step *steps = malloc((*count + 1) * sizeof(*steps));
	if (!steps)
		engine_refuse("there is no memory left for the simulation");
	struct step step = last;
	for (size_t i = *count; i-- > 0;) {
		steps[i] = step;
		const struct block *parent = step.block->plan->parent;
		if (parent)
			step = (struct step){parent, parent->instruction_count,
					     step.block->address};
	}
	return steps;
}

/// Allocates the path, with its arrays right behind it.
static struct builder builder_for(const struct step *steps, size_t step_count)
{
	size_t fetch_count = 0;
	size_t access_count = 0;
	for (size_t i = 0; i < step_count; i++) {
		const struct block_plan *plan = steps[i].block->plan;
		for (uint32_t j = 0; j < plan->access_count; j++)
			++*(plan->accesses[j].event == EVENT_I1_MISSES ? &fetch_count
								       : &access_count);
	}
	struct builder builder = {.path = cache_allocate(sizeof(struct path))};
	builder.next_branch = cache_allocate(step_count * sizeof(struct branch));
	builder.next_access = cache_allocate(access_count * sizeof(struct access));
	builder.next_fetch = cache_allocate(fetch_count * sizeof(struct fetch));
	begin_stretch(&builder, &builder.path->first);
	return builder;
}

static struct path *gather(uint32_t slot, const struct edge_definition *edge, uint64_t pc)
{
	uint64_t target = edge->target ? edge->target->address : pc;
	size_t step_count;
	struct step *steps =
		list_steps((struct step){edge->block, edge->executed, target}, &step_count);
	struct builder builder = builder_for(steps, step_count);
	for (size_t i = 0; i < step_count; i++)
		add_step(&builder, &steps[i]);
	free(steps);

	struct path *path = builder.path;
	path->slot = slot;
	path->target = target;
	if (edge->block) {
		path->word_count = edge->block->plan->end_word;
		path->instruction_count = edge->block->instructions_before + edge->executed;
	}
	if (edge->is_call && edge->target) {
		path->frame_slot = place_frame_slot(place_at(target));
		path->parts = edge->target->plan->parts;
	}
	return path;
}

struct path *path_build(uint32_t slot, uint64_t pc)
{
	engine_lock();
	if (!paths[slot])
		__atomic_store_n(&paths[slot],
				 gather(slot, address_map_get(&definitions, slot), pc),
				 __ATOMIC_RELEASE);
	engine_unlock();
	return paths[slot];
}
