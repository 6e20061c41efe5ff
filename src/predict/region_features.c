#include "predict/region_features.h"

#include <math.h>

#include "predict/features.h"

/// A branch with more ways is not searched for each one's alternatives.
enum {
	MAX_COMPARED_WAYS = 64
};

static const float LEAST_LOG_RATIO = -2;

/// What a call into a library is taken to cost, in instructions.
static const float LIBRARY_COSTS[LIBRARY_CLASS_COUNT] = {
	[LIBRARY_OTHER] = 50,	[LIBRARY_MATH] = 60,	  [LIBRARY_ALGEBRA] = 20000,
	[LIBRARY_MEMORY] = 40,	[LIBRARY_ALLOCATE] = 60,  [LIBRARY_FREE] = 40,
	[LIBRARY_OUTPUT] = 200, [LIBRARY_INPUT] = 200,	  [LIBRARY_SYSTEM] = 100,
	[LIBRARY_FAILURE] = 0,	[LIBRARY_PARALLEL] = 100, [LIBRARY_SORT] = 2000,
};

/// One function.
struct body {
	const struct program_facts *facts;
	uint32_t module;
	const struct ir_summary *summary;
	const struct summary_block *blocks;
	const struct block_flow *flows;
	const struct extent *extents;
	const struct regions *regions;
};

void extent_describe(const struct program_facts *facts, const struct extent *extent, float *columns)
{
	const float *totals = facts->extents->total.amounts;
	for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
		columns[EXTENT_FEATURE_AMOUNTS + amount] = log_count(extent->amounts[amount]);
	columns[EXTENT_FEATURE_LOOP_SHARE] =
		feature_of_share(extent->amounts[AMOUNT_LOOP_CODE], totals[AMOUNT_LOOP_CODE]);
	columns[EXTENT_FEATURE_ARITHMETIC_SHARE] =
		feature_of_share(extent->amounts[AMOUNT_ARITHMETIC], totals[AMOUNT_ARITHMETIC]);
	columns[EXTENT_FEATURE_LARGEST_CALLEE] =
		feature_of_share(extent->largest_callee, totals[AMOUNT_CODE]);
	columns[EXTENT_FEATURE_LOOP_HEIGHT] = log_count(extent->loop_height);
}

/// Adds what a block does to its region's row, as plain counts. Returns its cost.
static float count_block(const struct body *body, uint32_t index, float weight, float *row)
{
	const struct summary_block *block = &body->blocks[index];
	float cost = (float)summary_block_size(block);
	row[REGION_FEATURE_SIZE] += weight * cost;
	row[REGION_FEATURE_BRANCHES] += block->successors.count > 1 ? weight : 0;
	for (int i = 0; i < OPERATION_COUNT; i++)
		row[REGION_FEATURE_OPERATIONS + i] += weight * (float)block->operations[i];
	SPAN_FOREACH(call, &body->summary->calls, block->calls) {
		row[REGION_FEATURE_STRING_ARGUMENTS] += weight * (float)call->string_arguments;
		if (call->callee == NO_INDEX) {
			row[REGION_FEATURE_INDIRECT_CALLS] += weight;
			continue;
		}
		struct target target = body->facts->program->targets[body->module][call->callee];
		if (target.kind != TARGET_ROUTINE)
			row[REGION_FEATURE_LIBRARY_CALLS + target.library_class] += weight;
		if (target.kind == TARGET_LIBRARY)
			cost += LIBRARY_COSTS[target.library_class];
	}
	return weight * cost;
}

static void describe_loop(const struct block_flow *flow, float *row)
{
	row[REGION_FEATURE_LOOP] = flow->is_header;
	row[REGION_FEATURE_DEPTH] = log_count(flow->depth);
	if (!flow->is_header)
		return;
	row[REGION_FEATURE_TRIPS] = flow->log_trips;
	row[REGION_FEATURE_CONSTANT_LOOP] = flow->loop_test == TEST_COUNTER_CONSTANT;
	row[REGION_FEATURE_ARGUMENT_LOOP] = flow->loop_test == TEST_COUNTER_ARGUMENT;
	row[REGION_FEATURE_UNCOUNTED_LOOP] = flow->loop_test == TEST_NONE;
	row[REGION_FEATURE_INNERMOST] = flow->in_innermost_loop;
}

/// What lies behind the other ways out of a branch. A way to a join has nothing of its own.
static struct extent alternatives(const struct body *body, uint32_t branch, uint32_t taken)
{
	struct extent others = {0};
	struct span ways = body->blocks[branch].successors;
	ways.count = ways.count < MAX_COMPARED_WAYS ? ways.count : MAX_COMPARED_WAYS;
	SPAN_FOREACH(next, &body->summary->successors, ways) {
		const struct block_place *place = &body->regions->places[*next];
		if (*next != taken && place->dominator == branch && place->has_one_way_in)
			extent_add(&others, &body->extents[*next]);
	}
	return others;
}

/// The branch that decides whether a region other than the first is entered.
static void describe_guard(const struct body *body, uint32_t head, float *row)
{
	const struct block_place *place = &body->regions->places[head];
	const struct summary_block *branch = &body->blocks[place->dominator];
	if (branch->successors.count < 2)
		return;
	row[REGION_FEATURE_JOIN] = !place->has_one_way_in;
	row[REGION_FEATURE_LEAVES_LOOP] = place->anchor != place->dominator;
	row[REGION_FEATURE_WAYS] = log_count(branch->successors.count - 2);
	bool holds = body->summary->successors.items[branch->successors.first] == head;
	if (place->has_one_way_in)
		row[REGION_FEATURE_TESTS + branch->test] = holds ? 1 : -1;

	struct extent others = alternatives(body, place->dominator, head);
	extent_describe(body->facts, &others, row + REGION_FEATURE_OTHER_EXTENT);
	row[REGION_FEATURE_OTHER_FAILS] = others.fails;
	row[REGION_FEATURE_HAS_OTHER] = others.amounts[AMOUNT_CODE] > 0;
	float code = body->extents[head].amounts[AMOUNT_CODE];
	row[REGION_FEATURE_SHARE_OF_WAYS] = code / (code + others.amounts[AMOUNT_CODE]);
}

static void describe_region(const struct body *body, const struct region *region, float *row)
{
	for (int i = 0; i < REGION_FEATURE_FIRST_UNCOUNTED; i++)
		row[i] = row[i] > 0 ? log_count(row[i]) : 0;
	const struct block_flow *flow = &body->flows[region->head];
	const struct extent *extent = &body->extents[region->head];
	row[REGION_FEATURE_ENTRY] = region->parent == NO_INDEX;
	row[REGION_FEATURE_UNWINDING] = region->is_unwinding;
	row[REGION_FEATURE_COMPLAINS] = (body->blocks[region->head].flags & BLOCK_COMPLAINS) != 0;
	row[REGION_FEATURE_COLD] = flow->is_cold;
	row[REGION_FEATURE_FREQUENCY] = flow->log_frequency;
	row[REGION_FEATURE_CHANCE] = flow->log_chance;
	row[REGION_FEATURE_RETURNS] = extent->returns;
	row[REGION_FEATURE_SHARE_OF_FUNCTION] =
		extent->amounts[AMOUNT_CODE] / body->extents[0].amounts[AMOUNT_CODE];
	extent_describe(body->facts, extent, row + REGION_FEATURE_EXTENT);
	describe_loop(flow, row);
	if (region->parent != NO_INDEX && !region->is_unwinding)
		describe_guard(body, region->head, row);
}

static float region_log_frequency(const struct body *body, uint32_t region)
{
	return body->flows[body->regions->list.items[region].body].log_frequency;
}

/// Most branches go one way for a whole run, so one that is taken at all is taken more often than
/// its odds say.
static float guess_log_ratio(float log_ratio)
{
	return log_ratio > 0 ? log_ratio : fmaxf(log_ratio / 2, LEAST_LOG_RATIO);
}

static void add_tree(const struct body *body, uint32_t node, struct gnn_graph *graph)
{
	uint32_t first = graph->regions.count;
	size_t count = body->regions->list.count;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = body->regions->list.items[i].parent;
		struct gnn_region region = {.function = node, .parent = NO_INDEX};
		float log_ratio = 0;
		if (parent != NO_INDEX) {
			log_ratio =
				region_log_frequency(body, i) - region_log_frequency(body, parent);
			region.parent = first + parent;
			region.log_ratio = guess_log_ratio(log_ratio);
		}
		gnn_graph_add_region(graph, region)[REGION_FEATURE_RATIO] = log_ratio;
	}
}

void region_features_add(const struct program_facts *facts, uint32_t node, struct gnn_graph *graph)
{
	const struct routine *routine =
		&facts->program->routines.items[facts->calls->nodes.items[node].index];
	const struct ir_summary *summary = program_summary(facts->program, routine->module);
	const struct body body = {
		.facts = facts,
		.module = routine->module,
		.summary = summary,
		.blocks = &summary->blocks.items[routine->function->blocks.first],
		.flows = estimates_flow(facts->estimates, node, 0),
		.extents = &facts->extents->blocks[facts->estimates->nodes[node].blocks.first],
		.regions = &facts->extents->regions[node],
	};
	size_t first = graph->regions.count;
	size_t count = body.regions->list.count;
	add_tree(&body, node, graph);

	float *rows = &graph->region_features.items[first * REGION_FEATURE_COUNT];
	AUTO(memory_release) float *costs = memory_new(count, sizeof(*costs));
	VEC_FOREACH(block, &body.regions->order) {
		uint32_t region = body.regions->places[*block].region;
		float log_weight =
			body.flows[*block].log_frequency - region_log_frequency(&body, region);
		costs[region] += count_block(&body, *block, expf(fminf(log_weight, 0)),
					     rows + (size_t)region * REGION_FEATURE_COUNT);
	}
	for (size_t i = 0; i < count; i++) {
		graph->regions.items[first + i].log_cost = log_count(costs[i]);
		describe_region(&body, &body.regions->list.items[i],
				rows + i * REGION_FEATURE_COUNT);
	}
}
