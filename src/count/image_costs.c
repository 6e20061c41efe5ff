#include "count/image_costs.h"

#include "base/sorted.h"
#include "profile/facts.h"

enum {
	PREFETCH_DISTANCE = 8
};

struct image_costs image_costs_begin(const struct raw_image *image, struct site_table *sites)
{
	size_t block_count = image->blocks.count;
	struct image_costs work = {
		.image = image,
		.sites = sites,
		.mappings = memory_new(image->mappings.count, sizeof(*work.mappings)),
		.is_called = memory_new(block_count, sizeof(*work.is_called)),
		.first_runs = memory_new(block_count, sizeof(*work.first_runs)),
	};
	size_t run_count = 0;
	VEC_RESERVE(&work.order, block_count);
	for (uint32_t i = 0; i < block_count; i++) {
		VEC_PUSH(&work.order, (struct ordered_block){image->blocks.items[i]->address, i});
		work.first_runs[i] = run_count;
		run_count += image->blocks.items[i]->instruction_count;
	}
	VEC_SORT_BY(&work.order, runtime_addr);
	VEC_RESERVE_MANY(&work.runs, run_count);
	site_table_expect(sites, run_count);
	work.runs.count = run_count;
	VEC_FOREACH(edge, &image->edges)
		if ((*edge)->kind != COUNT_EDGE_PLAIN)
			work.is_called[(*edge)->callee] = true;
	return work;
}

/// Each edge counts for the last instruction before it, and then for all that lead there.
static void count_runs(struct image_costs *work, const uint64_t *slots)
{
	const struct raw_image *image = work->image;
	uint64_t *runs = work->runs.items;
	memset(runs, 0, work->runs.count * sizeof(*runs));
	// By block: how often it was passed to its end, and how often left before its start.
	AUTO(memory_release) uint64_t *passed = memory_new(image->blocks.count, sizeof(*passed));
	AUTO(memory_release) uint64_t *skipped = memory_new(image->blocks.count, sizeof(*skipped));
	VEC_FOREACH(entry, &image->edges) {
		const struct count_edge *edge = *entry;
		if (edge->kind >= COUNT_EDGE_THREAD_START || slots[edge->slot] == 0)
			continue;
		if (edge->executed > 0)
			runs[work->first_runs[edge->block] + edge->executed - 1] +=
				slots[edge->slot];
		else
			skipped[edge->block] += slots[edge->slot];
	}
	for (size_t i = image->blocks.count; i-- > 0;) {
		const struct count_block *block = image->blocks.items[i];
		uint64_t *of_block = &runs[work->first_runs[i]];
		uint64_t so_far = passed[i];
		for (size_t position = block->instruction_count; position-- > 0;)
			of_block[position] = so_far += of_block[position];
		if (block->parent != COUNT_NONE)
			passed[block->parent] += so_far + skipped[i];
	}
	VEC_FOREACH(repeat, &image->repeats)
		runs[work->first_runs[(*repeat)->block]] += slots[(*repeat)->slot];
}

static struct code_mapping find_mapping(struct image_costs *work, const struct count_block *block)
{
	struct code_mapping *mapping = &work->mappings[block->mapping];
	if (!mapping->module)
		*mapping = site_table_map(work->sites, &work->image->header,
					  work->image->mappings.items[block->mapping]);
	return *mapping;
}

/// `offset` is the sum of the lengths before `position`.
static struct site_id find_site(struct image_costs *work, uint32_t index, size_t position,
				size_t offset)
{
	const struct count_block *block = work->image->blocks.items[index];
	const uint8_t *code = raw_block_code(work->image, block);
	struct counted_instruction instruction = {
		.runtime_addr = block->address + offset,
		.length = position < block->instruction_count ? block->lengths[position] : 0,
		.is_called = position == 0 && work->is_called[index],
		.bytes = code ? code + offset : NULL,
	};
	return site_table_find(work->sites, find_mapping(work, block), &instruction);
}

struct site_id image_costs_site(struct image_costs *work, uint32_t block, uint32_t position)
{
	size_t offset = 0;
	for (size_t i = 0; i < position; i++)
		offset += work->image->blocks.items[block]->lengths[i];
	return find_site(work, block, position, offset);
}

/// Many blocks can have one instruction, which gets one cost for them all.
static void add_own_cost(struct image_costs *work, struct cost cost, cost_list *out)
{
	while (work->places.count <= cost.site.index)
		VEC_PUSH(&work->places, 0);
	uint32_t *place = &work->places.items[cost.site.index];
	if (*place) {
		out->items[*place - 1].value += cost.value;
		return;
	}
	VEC_PUSH(out, cost);
	*place = out->count;
}

static void add_block(struct image_costs *work, struct thread_id thread, uint32_t index,
		      cost_list *out)
{
	const struct count_block *block = work->image->blocks.items[index];
	const uint64_t *runs = &work->runs.items[work->first_runs[index]];
	size_t offset = 0;
	for (size_t i = 0; i < block->instruction_count && runs[i] > 0; i++) {
		struct site_id site = find_site(work, index, i, offset);
		add_own_cost(work, (struct cost){thread, site, NO_SITE, INSTRUCTIONS, runs[i]},
			     out);
		offset += block->lengths[i];
	}
}

/// The order of addresses is not that of the log.
static void prefetch_block(const struct image_costs *work, uint32_t index)
{
	__builtin_prefetch(work->image->blocks.items[index]);
	__builtin_prefetch(&work->runs.items[work->first_runs[index]]);
}

bool image_costs_call(struct image_costs *work, const struct count_edge *edge, struct cost *out)
{
	if (edge->kind == COUNT_EDGE_PLAIN || edge->kind == COUNT_EDGE_THREAD_START)
		return false;
	out->site = edge->kind == COUNT_EDGE_SIGNAL
			    ? site_table_signal(work->sites)
			    : image_costs_site(work, edge->block, edge->executed - 1);
	out->callee = image_costs_site(work, edge->callee, 0);
	// Without its bytes, a loop back to the function's start would be taken for recursion.
	const struct profile *profile = work->sites->profile;
	return edge->kind != COUNT_EDGE_TAIL_CALL ||
	       profile->sites.items[out->site.index].length > 0 ||
	       site_function(profile, out->site).index != site_function(profile, out->callee).index;
}

static void add_edge(struct image_costs *work, struct thread_id thread,
		     const struct count_edge *edge, const uint64_t *slots, cost_list *out)
{
	if (edge->kind == COUNT_EDGE_PLAIN)
		return;
	if (edge->kind == COUNT_EDGE_THREAD_START && slots[edge->slot] > 0) {
		struct site_id start = image_costs_site(work, edge->callee, 0);
		struct profile *profile = work->sites->profile;
		profile_set_function_number(profile, site_function(profile, start),
					    FACT_STARTS_THREAD, 1);
	}
	uint64_t stub_cost = edge->has_stub_cost ? slots[edge->slot + 2] : 0;
	const uint64_t values[] = {slots[edge->slot], slots[edge->slot + 1] + stub_cost};
	struct cost cost = {.thread = thread};
	if ((values[0] == 0 && values[1] == 0) || !image_costs_call(work, edge, &cost))
		return;
	const struct metric_id metrics[] = {COST_CALLS, INSTRUCTIONS};
	for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
		cost.metric = metrics[i];
		cost.value = values[i];
		if (cost.value > 0)
			VEC_PUSH(out, cost);
	}
}

void image_costs_add_thread(struct image_costs *work, struct thread_id thread,
			    const uint64_t *slots, cost_list *out)
{
	count_runs(work, slots);
	size_t first = out->count;
	VEC_RESERVE_MANY(out, first + work->runs.count + work->image->edges.count);
	for (size_t i = 0; i < work->order.count; i++) {
		if (i + PREFETCH_DISTANCE < work->order.count)
			prefetch_block(work, work->order.items[i + PREFETCH_DISTANCE].index);
		add_block(work, thread, work->order.items[i].index, out);
	}
	for (size_t i = first; i < out->count; i++)
		work->places.items[out->items[i].site.index] = 0;
	VEC_FOREACH(edge, &work->image->edges)
		add_edge(work, thread, *edge, slots, out);
}

void image_costs_release(struct image_costs *work)
{
	free(work->mappings);
	free(work->is_called);
	free(work->first_runs);
	vec_release(&work->order);
	vec_release(&work->runs);
	vec_release(&work->places);
}
