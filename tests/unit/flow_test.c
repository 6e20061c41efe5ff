/// Loops, block frequencies and cycles, on graphs whose answers are known or found by brute force.
#include <math.h>

#include "base/digraph.h"
#include "predict/flow.h"
#include "predict/regions.h"
#include "support.h"

enum {
	MAX_NODES = 24,
	RANDOM_GRAPHS = 500,
};

#define END (-1)

/// `successors` ends with END.
static void add_block(struct ir_summary *summary, struct summary_block block, const int *successors)
{
	block.successors.first = summary->successors.count;
	for (; *successors != END; successors++, block.successors.count++)
		VEC_PUSH(&summary->successors, *successors);
	VEC_PUSH(&summary->blocks, block);
}

#define BLOCK(...) add_block(&summary, (struct summary_block){0}, (int[]){__VA_ARGS__})
#define COUNTER(count, ...)                                                                \
	add_block(&summary,                                                                \
		  (struct summary_block){.test = TEST_COUNTER_CONSTANT, .trips = (count)}, \
		  (int[]){__VA_ARGS__, END})

static void analyze(const struct ir_summary *summary, struct block_flow *flows)
{
	flow_analyze(summary, &(struct summary_function){.blocks = {0, summary->blocks.count}},
		     flows);
}

static void assert_runs(struct block_flow flow, float runs)
{
	assert_float_equal(expf(flow.log_frequency) / runs, 1, 1e-4);
}

static void counted_loops_multiply_and_what_follows_runs_once(void **state)
{
	(void)state;
	AUTO(ir_summary_release) struct ir_summary summary = {0};
	BLOCK(1, END);
	COUNTER(5000, 2, 7);
	COUNTER(4, 6, 3);
	BLOCK(4, 5, END);
	BLOCK(5, END);
	BLOCK(2, END);
	BLOCK(1, END);
	BLOCK(END);
	struct block_flow flows[MAX_NODES] = {0};
	analyze(&summary, flows);

	const float runs[] = {1, 5001, 25000, 20000, 10000, 20000, 5000, 1};
	const int depths[] = {0, 1, 2, 2, 2, 2, 1, 0};
	for (size_t i = 0; i < ARRAY_LENGTH(runs); i++) {
		assert_runs(flows[i], runs[i]);
		assert_int_equal(flows[i].depth, depths[i]);
		assert_int_equal(flows[i].is_header, i == 1 || i == 2);
		assert_int_equal(flows[i].in_innermost_loop, depths[i] == 2);
	}
}

static void the_way_to_a_failure_is_cold(void **state)
{
	(void)state;
	AUTO(ir_summary_release) struct ir_summary summary = {0};
	BLOCK(1, 3, END);
	BLOCK(2, END);
	BLOCK(END);
	BLOCK(END);
	struct block_flow flows[MAX_NODES] = {[2].is_cold = true};
	analyze(&summary, flows);
	assert_true(flows[1].is_cold && !flows[0].is_cold && !flows[3].is_cold);
	assert_true(expf(flows[1].log_frequency) < 0.01);
}

static void an_endless_loop_has_a_finite_frequency(void **state)
{
	(void)state;
	AUTO(ir_summary_release) struct ir_summary summary = {0};
	BLOCK(1, END);
	BLOCK(1, END);
	struct block_flow flows[MAX_NODES] = {0};
	analyze(&summary, flows);
	assert_runs(flows[1], 1000);
}

static struct regions regions_of(const struct ir_summary *summary, const bool *has_calls)
{
	struct block_flow flows[MAX_NODES] = {0};
	analyze(summary, flows);
	return regions_find(summary,
			    &(struct summary_function){.blocks = {0, summary->blocks.count}}, flows,
			    has_calls);
}

static void regions_are_loop_bodies_and_the_arms_that_call(void **state)
{
	(void)state;
	AUTO(ir_summary_release) struct ir_summary summary = {0};
	BLOCK(1, END);
	COUNTER(9, 2, 6);
	BLOCK(3, 4, END);
	BLOCK(5, END);
	BLOCK(5, END);
	BLOCK(1, END);
	BLOCK(END);
	AUTO(regions_release)
	struct regions regions = regions_of(&summary, (bool[MAX_NODES]){[3] = true});

	const uint32_t expected[] = {0, 1, 1, 2, 1, 1, 0};
	for (size_t block = 0; block < ARRAY_LENGTH(expected); block++)
		assert_int_equal(regions.places[block].region, expected[block]);
	assert_int_equal(regions.list.count, 3);
	assert_int_equal(regions.list.items[1].body, 2);
	assert_int_equal(regions.list.items[2].parent, 1);
}

struct random_graph {
	struct ir_summary summary;
	uint32_t starts[MAX_NODES + 1];
	struct digraph graph;
	/// By a path of at least one edge.
	bool reaches[MAX_NODES][MAX_NODES];
};

static void make_random_graph(uint64_t *seed, struct random_graph *out)
{
	int count = 2 + (int)test_random(seed, MAX_NODES - 1);
	for (int from = 0; from < count; from++) {
		int successors[] = {END, END, END, END};
		for (uint64_t i = 0, degree = test_random(seed, 4); i < degree; i++) {
			// As in IR, nothing leads back to the entry.
			successors[i] = 1 + (int)test_random(seed, count - 1);
			out->reaches[from][successors[i]] = true;
		}
		add_block(&out->summary,
			  (struct summary_block){.test = test_random(seed, TEST_COUNT)},
			  successors);
		out->starts[from + 1] = out->summary.successors.count;
	}
	out->graph = (struct digraph){count, out->starts, out->summary.successors.items};
	for (int via = 0; via < count; via++)
		for (int from = 0; from < count; from++)
			for (int to = 0; to < count; to++)
				out->reaches[from][to] |=
					out->reaches[from][via] && out->reaches[via][to];
}

static void components_equal_mutual_reach_and_are_in_order(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (int round = 0; round < RANDOM_GRAPHS; round++) {
		struct random_graph random = {0};
		make_random_graph(&seed, &random);
		AUTO(memory_release) uint32_t *components = digraph_components(&random.graph);
		for (uint32_t from = 0; from < random.graph.node_count; from++) {
			for (uint32_t to = 0; to < random.graph.node_count; to++) {
				bool mutual = from == to || (random.reaches[from][to] &&
							     random.reaches[to][from]);
				assert_int_equal(components[from] == components[to], mutual);
				assert_true(!random.reaches[from][to] ||
					    components[from] <= components[to]);
			}
		}
		ir_summary_release(&random.summary);
	}
}

static void any_control_flow_has_loops_only_on_its_cycles(void **state)
{
	(void)state;
	uint64_t seed = 2;
	for (int round = 0; round < RANDOM_GRAPHS; round++) {
		struct random_graph random = {0};
		make_random_graph(&seed, &random);
		struct block_flow flows[MAX_NODES] = {0};
		analyze(&random.summary, flows);
		assert_runs(flows[0], 1);
		for (uint32_t block = 1; block < random.graph.node_count; block++) {
			bool on_cycle = random.reaches[0][block] && random.reaches[block][block];
			assert_true(isfinite(flows[block].log_frequency));
			assert_true(flows[block].depth == 0 || on_cycle);
			bool has_header = false;
			for (uint32_t other = 0; other < random.graph.node_count; other++)
				has_header |= flows[other].is_header &&
					      random.reaches[block][other] &&
					      random.reaches[other][block];
			assert_int_equal(has_header, on_cycle);
		}
		ir_summary_release(&random.summary);
	}
}

static void any_control_flow_is_cut_into_a_tree(void **state)
{
	(void)state;
	uint64_t seed = 3;
	for (int round = 0; round < RANDOM_GRAPHS; round++) {
		struct random_graph random = {0};
		make_random_graph(&seed, &random);
		bool has_calls[MAX_NODES];
		for (size_t i = 0; i < MAX_NODES; i++)
			has_calls[i] = test_random(&seed, 2);
		AUTO(regions_release)
		struct regions regions = regions_of(&random.summary, has_calls);
		for (uint32_t i = 1; i < regions.list.count; i++) {
			struct region region = regions.list.items[i];
			assert_true(region.parent < i);
			assert_true(random.reaches[regions.list.items[region.parent].head]
						  [region.head]);
			assert_int_equal(regions.places[region.head].region, i);
		}
		ir_summary_release(&random.summary);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counted_loops_multiply_and_what_follows_runs_once),
		cmocka_unit_test(the_way_to_a_failure_is_cold),
		cmocka_unit_test(an_endless_loop_has_a_finite_frequency),
		cmocka_unit_test(regions_are_loop_bodies_and_the_arms_that_call),
		cmocka_unit_test(any_control_flow_is_cut_into_a_tree),
		cmocka_unit_test(components_equal_mutual_reach_and_are_in_order),
		cmocka_unit_test(any_control_flow_has_loops_only_on_its_cycles),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
