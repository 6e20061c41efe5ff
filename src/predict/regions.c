#include "predict/regions.h"

#include <math.h>

/// Blocks whose log frequencies differ by less are told apart only by failures.
static const float SAME_FREQUENCY = 0.01F;

struct cutter {
	const struct ir_summary *summary;
	const struct summary_block *blocks;
	const struct block_flow *flows;
	struct regions out;
};

static void order_blocks(struct cutter *cutter, uint32_t count)
{
	AUTO(memory_release) uint32_t *by_position = indices_new(count);
	// Only the entry and the blocks that it does not reach are at position 0.
	for (uint32_t block = count; block-- > 0;)
		by_position[cutter->flows[block].position] = block;
	for (uint32_t i = 0; i < count && by_position[i] != NO_INDEX; i++)
		VEC_PUSH(&cutter->out.order, by_position[i]);
}

static uint32_t common_dominator(const struct cutter *cutter, uint32_t left, uint32_t right)
{
	while (left != right) {
		if (cutter->flows[left].position > cutter->flows[right].position)
			left = cutter->out.places[left].dominator;
		else
			right = cutter->out.places[right].dominator;
	}
	return left;
}

struct way_in {
	uint32_t from;
	/// The way before it to the same block, or NO_INDEX.
	uint32_t next;
};

/// One pass of Cooper, Harvey and Kennedy's method, which is exact unless a jump enters the middle
/// of a loop. Taking the latest way in first keeps a long chain of early exits linear.
static void find_dominators(struct cutter *cutter, uint32_t count, bool *is_unwinding)
{
	AUTO(vec_release) VEC(struct way_in) ways = {0};
	VEC_RESERVE(&ways, count);
	AUTO(memory_release) uint32_t *latest = indices_new(count);
	VEC_FOREACH(block, &cutter->out.order) {
		struct block_place *place = &cutter->out.places[*block];
		place->has_one_way_in = true;
		is_unwinding[*block] = *block != 0;
		for (uint32_t way = latest[*block]; way != NO_INDEX; way = ways.items[way].next) {
			uint32_t from = ways.items[way].from;
			place->has_one_way_in &= from == ways.items[latest[*block]].from;
			place->dominator =
				place->dominator == NO_INDEX
					? from
					: common_dominator(cutter, place->dominator, from);
			is_unwinding[*block] &= is_unwinding[from];
		}
		is_unwinding[*block] |=
			(cutter->blocks[*block].flags & BLOCK_HANDLES_EXCEPTION) != 0;
		SPAN_FOREACH(next, &cutter->summary->successors,
			     cutter->blocks[*block].successors) {
			if (cutter->flows[*next].position <= cutter->flows[*block].position)
				continue;
			VEC_PUSH(&ways, (struct way_in){*block, latest[*next]});
			latest[*next] = ways.count - 1;
		}
	}
}

static bool loop_holds(const struct block_flow *flows, uint32_t header, uint32_t block)
{
	uint32_t loop = flows[block].loop;
	while (loop != NO_INDEX && loop != header)
		loop = flows[loop].outer_loop;
	return loop == header;
}

static uint32_t find_anchor(const struct cutter *cutter, uint32_t block)
{
	uint32_t anchor = cutter->out.places[block].dominator;
	while (anchor != 0 && !loop_holds(cutter->flows, cutter->flows[anchor].loop, block)) {
		uint32_t header = cutter->flows[anchor].loop;
		anchor = header == 0 ? 0 : cutter->out.places[header].dominator;
	}
	return anchor;
}

static uint32_t add_region(struct cutter *cutter, uint32_t parent, uint32_t head)
{
	VEC_PUSH(&cutter->out.list, (struct region){.parent = parent, .head = head, .body = head});
	return cutter->out.list.count - 1;
}

static uint32_t choose_region(struct cutter *cutter, uint32_t block)
{
	const struct block_place *place = &cutter->out.places[block];
	const struct block_flow *flow = &cutter->flows[block];
	const struct block_flow *above = &cutter->flows[place->anchor];
	uint32_t region = cutter->out.places[place->anchor].region;
	if (flow->is_header)
		return add_region(cutter, region, block);
	if (above->is_header && above->leaves_loop && place->has_one_way_in &&
	    place->anchor == place->dominator && place->anchor != 0 &&
	    cutter->blocks[place->anchor].successors.count == 2) {
		cutter->out.list.items[region].body = block;
		return region;
	}
	return fabsf(flow->log_frequency - above->log_frequency) < SAME_FREQUENCY
		       ? region
		       : add_region(cutter, region, block);
}

static void cut(struct cutter *cutter, const bool *is_unwinding)
{
	add_region(cutter, NO_INDEX, 0);
	uint32_t unwinding = NO_INDEX;
	for (size_t i = 1; i < cutter->out.order.count; i++) {
		uint32_t block = cutter->out.order.items[i];
		struct block_place *place = &cutter->out.places[block];
		place->anchor = find_anchor(cutter, block);
		if (is_unwinding[block] && unwinding == NO_INDEX) {
			unwinding = add_region(cutter, 0, block);
			cutter->out.list.items[unwinding].is_unwinding = true;
		}
		place->region = is_unwinding[block] ? unwinding : choose_region(cutter, block);
	}
}

/// Folds the regions that lead to no loop and no call into their parents.
static void prune(struct cutter *cutter, uint32_t block_count, const bool *has_calls)
{
	struct regions *out = &cutter->out;
	AUTO(memory_release) bool *is_kept = memory_new(out->list.count, sizeof(*is_kept));
	is_kept[0] = true;
	VEC_FOREACH(block, &out->order)
		is_kept[out->places[*block].region] |=
			has_calls[*block] || cutter->flows[*block].is_header;
	for (size_t i = out->list.count; i-- > 1;)
		is_kept[out->list.items[i].parent] |= is_kept[i];

	AUTO(memory_release) uint32_t *numbers = memory_new(out->list.count, sizeof(*numbers));
	size_t kept = 1;
	for (size_t i = 1; i < out->list.count; i++) {
		struct region region = out->list.items[i];
		region.parent = numbers[region.parent];
		numbers[i] = is_kept[i] ? kept : region.parent;
		if (is_kept[i])
			out->list.items[kept++] = region;
	}
	out->list.count = kept;
	for (uint32_t block = 0; block < block_count; block++)
		out->places[block].region = numbers[out->places[block].region];
}

struct regions regions_find(const struct ir_summary *summary,
			    const struct summary_function *function, const struct block_flow *flows,
			    const bool *has_calls)
{
	uint32_t count = function->blocks.count;
	struct cutter cutter = {
		.summary = summary,
		.blocks = &summary->blocks.items[function->blocks.first],
		.flows = flows,
		.out.places = memory_new(count, sizeof(struct block_place)),
	};
	for (uint32_t block = 0; block < count; block++)
		cutter.out.places[block] =
			(struct block_place){.dominator = NO_INDEX, .anchor = NO_INDEX};
	AUTO(memory_release) bool *is_unwinding = memory_new(count, sizeof(*is_unwinding));
	order_blocks(&cutter, count);
	find_dominators(&cutter, count, is_unwinding);
	cut(&cutter, is_unwinding);
	prune(&cutter, count, has_calls);
	return cutter.out;
}

void regions_release(struct regions *regions)
{
	vec_release(&regions->list);
	vec_release(&regions->order);
	free(regions->places);
}
