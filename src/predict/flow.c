#include "predict/flow.h"

#include <math.h>

#include "base/digraph.h"

/// Guessed trips of a loop with a counter, and the most that any loop without a constant one gets.
#define COUNTED_TRIPS 32.0
#define MAX_GUESSED_TRIPS 1000.0
/// The odds of an edge against its alternative.
#define LOOP_EXIT_ODDS 0.1
#define COLD_ODDS 0.001
#define MIN_FREQUENCY 1e-9

/// The odds that a test holds.
static const double test_odds[TEST_COUNT] = {
	[TEST_NONE] = 1,
	[TEST_MANY_WAYS] = 1,
	[TEST_EXPECTED] = 100,
	[TEST_COUNTER_CONSTANT] = 1,
	[TEST_COUNTER_ARGUMENT] = 1,
	[TEST_COUNTER_OTHER] = 1,
	[TEST_POINTERS_EQUAL] = 0.4,
	[TEST_NEGATIVE] = 0.3,
	[TEST_INTEGERS_EQUAL] = 0.7,
	[TEST_FLOATS_EQUAL] = 0.2,
	[TEST_FLOAT_ORDER] = 1,
	[TEST_GLOBAL_SET] = 0.5,
	[TEST_OTHER] = 1,
};

/// A loop is named by its header.
struct loop {
	/// The loop around it, or NO_INDEX.
	uint32_t parent;
	/// Its blocks, those of inner loops included, in the order of their positions.
	VEC(uint32_t) blocks;
	enum branch_test test;
	double constant_trips;
	/// Runs of the header each time that the loop is entered.
	double trips;
	bool has_inner;
};

struct analysis {
	const struct summary_block *blocks;
	struct block_flow *flows;
	struct digraph graph;
	struct depth_first search;
	/// [blocks]: the innermost loop, which for a header is its own, or NO_INDEX.
	uint32_t *loop_of;
	/// [blocks], used for the headers.
	struct loop *loops;
	/// [edges]
	double *probabilities;
	/// [blocks]
	double *mass;
};

static struct digraph graph_of(const struct ir_summary *summary,
			       const struct summary_function *function)
{
	const struct summary_block *blocks = &summary->blocks.items[function->blocks.first];
	struct digraph graph = {.node_count = function->blocks.count};
	graph.starts = memory_new(graph.node_count + 1, sizeof(*graph.starts));
	for (uint32_t i = 0; i < graph.node_count; i++)
		graph.starts[i + 1] = graph.starts[i] + blocks[i].successors.count;
	graph.targets = memory_new(graph.starts[graph.node_count], sizeof(*graph.targets));
	for (uint32_t i = 0; i < graph.starts[graph.node_count]; i++)
		graph.targets[i] = summary->successors.items[blocks[0].successors.first + i];
	return graph;
}

static bool closes_loop(const struct analysis *analysis, uint32_t from, uint32_t to)
{
	return analysis->search.left[to] >= analysis->search.left[from];
}

/// The header of the outermost loop found so far around a block, or the block itself.
static uint32_t outermost(uint32_t *merged_into, uint32_t block)
{
	uint32_t root = block;
	while (merged_into[root] != NO_INDEX)
		root = merged_into[root];
	while (block != root) {
		uint32_t next = merged_into[block];
		merged_into[block] = root;
		block = next;
	}
	return root;
}

/// Tarjan's method: walk back from the latches, over inner loops that are already collapsed. A jump
/// into the middle of a loop is ignored.
static void find_loop(struct analysis *analysis, const struct digraph *reversed,
		      uint32_t *merged_into, uint32_t header)
{
	AUTO(vec_release) VEC(uint32_t) pending = {0};
	VEC_PUSH(&pending, header);
	while (pending.count > 0) {
		uint32_t block = pending.items[--pending.count];
		for (uint32_t edge = reversed->starts[block]; edge < reversed->starts[block + 1];
		     edge++) {
			if (!depth_first_encloses(&analysis->search, header,
						  reversed->targets[edge]))
				continue;
			analysis->loop_of[header] = header;
			uint32_t member = outermost(merged_into, reversed->targets[edge]);
			if (member == header)
				continue;
			merged_into[member] = header;
			if (analysis->loop_of[member] == member)
				analysis->loops[member].parent = header;
			else
				analysis->loop_of[member] = header;
			VEC_PUSH(&pending, member);
		}
	}
}

static void find_loops(struct analysis *analysis)
{
	AUTO(digraph_release) struct digraph reversed = digraph_reverse(&analysis->graph);
	AUTO(memory_release) uint32_t *merged_into = indices_new(analysis->graph.node_count);
	for (uint32_t i = 0; i < analysis->search.count; i++) {
		analysis->loops[analysis->search.postorder[i]].parent = NO_INDEX;
		find_loop(analysis, &reversed, merged_into, analysis->search.postorder[i]);
	}
}

/// Sets positions and depths, dissolves the loops that are too deep, and lists each loop's blocks.
static void nest_loops(struct analysis *analysis)
{
	for (uint32_t i = analysis->search.count; i-- > 0;) {
		uint32_t block = analysis->search.postorder[i];
		struct block_flow *flow = &analysis->flows[block];
		flow->position = analysis->search.count - 1 - i;
		flow->is_header = analysis->loop_of[block] == block;
		uint32_t around =
			flow->is_header ? analysis->loops[block].parent : analysis->loop_of[block];
		// A dissolved header now belongs to the loop that took its place.
		if (around != NO_INDEX)
			around = analysis->loop_of[around];
		flow->depth = around == NO_INDEX ? 0 : analysis->flows[around].depth;
		flow->is_header &= flow->depth < FLOW_MAX_DEPTH;
		flow->depth += flow->is_header;
		analysis->loop_of[block] = flow->is_header ? block : around;
		if (flow->is_header && around != NO_INDEX)
			analysis->loops[around].has_inner = true;
		for (uint32_t loop = analysis->loop_of[block]; loop != NO_INDEX;
		     loop = analysis->loops[loop].parent)
			VEC_PUSH(&analysis->loops[loop].blocks, block);
	}
}

static bool loop_holds(const struct analysis *analysis, uint32_t header, uint32_t block)
{
	uint32_t loop = analysis->loop_of[block];
	while (loop != NO_INDEX && loop != header)
		loop = analysis->loops[loop].parent;
	return loop == header;
}

static void spread_cold(struct analysis *analysis)
{
	const struct digraph *graph = &analysis->graph;
	for (uint32_t i = 0; i < analysis->search.count; i++) {
		uint32_t block = analysis->search.postorder[i];
		bool all_cold = graph->starts[block] < graph->starts[block + 1];
		for (uint32_t edge = graph->starts[block]; edge < graph->starts[block + 1]; edge++)
			all_cold &= analysis->flows[graph->targets[edge]].is_cold;
		analysis->flows[block].is_cold |= all_cold;
	}
}

static bool is_counter(enum branch_test test)
{
	return test >= TEST_COUNTER_CONSTANT && test <= TEST_COUNTER_OTHER;
}

/// The odds of leaving the innermost loop from a block. The first counter is the loop's own.
static double exit_odds(struct analysis *analysis, uint32_t block, bool to_cold)
{
	const struct summary_block *source = &analysis->blocks[block];
	struct loop *loop = &analysis->loops[analysis->loop_of[block]];
	if (!is_counter(source->test) || loop->test != TEST_NONE ||
	    (to_cold && !analysis->flows[block].is_header))
		return to_cold ? COLD_ODDS : LOOP_EXIT_ODDS;
	loop->test = source->test;
	if (source->test != TEST_COUNTER_CONSTANT)
		return 1 / COUNTED_TRIPS;
	loop->constant_trips = fmax(1, source->trips);
	return 1 / loop->constant_trips;
}

static void weigh_branch(struct analysis *analysis, uint32_t block)
{
	const struct digraph *graph = &analysis->graph;
	struct block_flow *flow = &analysis->flows[block];
	uint32_t first = graph->starts[block];
	double total = 0;
	for (uint32_t edge = first; edge < graph->starts[block + 1]; edge++) {
		uint32_t next = graph->targets[edge];
		bool to_cold = analysis->flows[next].is_cold;
		bool exits = !loop_holds(analysis, analysis->loop_of[block], next);
		double odds = exits ? exit_odds(analysis, block, to_cold) : to_cold ? COLD_ODDS : 1;
		if (edge == first)
			odds *= test_odds[analysis->blocks[block].test];
		flow->leaves_loop |= exits && (!to_cold || flow->is_header);
		analysis->probabilities[edge] = odds;
		total += odds;
	}
	for (uint32_t edge = first; edge < graph->starts[block + 1]; edge++)
		analysis->probabilities[edge] /= total;
}

/// Sends a mass of 1 from the first of `blocks` through the others, and returns how much of it
/// comes back. Inner loops must have their trips.
static double propagate(struct analysis *analysis, const uint32_t *blocks, size_t count)
{
	const struct digraph *graph = &analysis->graph;
	for (size_t i = 0; i < count; i++)
		analysis->mass[blocks[i]] = i == 0;
	double returned = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t block = blocks[i];
		if (i > 0 && analysis->flows[block].is_header)
			analysis->mass[block] *= analysis->loops[block].trips;
		for (uint32_t edge = graph->starts[block]; edge < graph->starts[block + 1];
		     edge++) {
			double carried = analysis->mass[block] * analysis->probabilities[edge];
			if (graph->targets[edge] == blocks[0])
				returned += carried;
			else if (!closes_loop(analysis, block, graph->targets[edge]))
				analysis->mass[graph->targets[edge]] += carried;
		}
	}
	return returned;
}

static void estimate_trips(struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->search.count; i++) {
		uint32_t header = analysis->search.postorder[i];
		struct loop *loop = &analysis->loops[header];
		if (!analysis->flows[header].is_header)
			continue;
		double returned = propagate(analysis, loop->blocks.items, loop->blocks.count);
		double most = fmax(MAX_GUESSED_TRIPS, loop->constant_trips + 1);
		loop->trips = 1 / fmax(1 - returned, 1 / most);
	}
}

static void describe_block(struct analysis *analysis, uint32_t block)
{
	struct block_flow *flow = &analysis->flows[block];
	flow->log_frequency = (float)log(fmax(analysis->mass[block], MIN_FREQUENCY));
	double log_chance = flow->log_frequency;
	uint32_t innermost = analysis->loop_of[block];
	for (uint32_t loop = innermost; loop != NO_INDEX; loop = analysis->loops[loop].parent) {
		log_chance -= log(analysis->loops[loop].trips);
		flow->variable_depth += analysis->loops[loop].test != TEST_COUNTER_CONSTANT;
	}
	flow->log_chance = (float)fmax(fmin(log_chance, 0), log(MIN_FREQUENCY));
	flow->loop = innermost;
	if (innermost == NO_INDEX)
		return;
	flow->outer_loop = analysis->loops[innermost].parent;
	flow->log_trips = (float)log(analysis->loops[innermost].trips);
	flow->loop_test = analysis->loops[innermost].test;
	flow->in_innermost_loop = !analysis->loops[innermost].has_inner;
}

void flow_analyze(const struct ir_summary *summary, const struct summary_function *function,
		  struct block_flow *flows)
{
	uint32_t count = function->blocks.count;
	struct analysis analysis = {
		.blocks = &summary->blocks.items[function->blocks.first],
		.flows = flows,
		.graph = graph_of(summary, function),
		.loop_of = indices_new(count),
		.loops = memory_new(count, sizeof(*analysis.loops)),
		.mass = memory_new(count, sizeof(*analysis.mass)),
	};
	analysis.search = depth_first_search(&analysis.graph, 1);
	analysis.probabilities =
		memory_new(analysis.graph.starts[count], sizeof(*analysis.probabilities));
	find_loops(&analysis);
	nest_loops(&analysis);
	spread_cold(&analysis);

	AUTO(memory_release) uint32_t *order = memory_new(analysis.search.count, sizeof(*order));
	for (uint32_t i = 0; i < analysis.search.count; i++) {
		order[i] = analysis.search.postorder[analysis.search.count - 1 - i];
		weigh_branch(&analysis, order[i]);
	}
	estimate_trips(&analysis);
	propagate(&analysis, order, analysis.search.count);
	for (uint32_t block = 0; block < count; block++) {
		describe_block(&analysis, block);
		vec_release(&analysis.loops[block].blocks);
	}

	digraph_release(&analysis.graph);
	depth_first_release(&analysis.search);
	free(analysis.loop_of);
	free(analysis.loops);
	free(analysis.probabilities);
	free(analysis.mass);
}
