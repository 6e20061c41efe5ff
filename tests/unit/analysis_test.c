#include <math.h>

#include "analysis/analysis.h"
#include "analysis/call_tree.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "sample_trace.h"
#include "support.h"

static struct summary summarize(const struct sample_trace *trace)
{
	AUTO(analysis_release) struct analysis *analysis = analysis_new(true);
	struct event_batch batch;
	for (size_t position = 0; sample_trace_next(trace, &position, &batch);)
		analysis_add(analysis, &batch);
	return analysis_finish(analysis, &trace->profile);
}

/// What one function did in one thread, found the slow way: interval by interval.
struct expectation {
	uint64_t calls;
	uint64_t self_ns;
	uint64_t total_ns;
	uint64_t sum_ns;
	uint64_t worst_ns;
};

struct open_call {
	uint32_t function;
	uint64_t duration_ns;
};

static struct expectation expect(const struct sample_trace *trace, uint32_t thread,
				 uint32_t function)
{
	struct expectation result = {0};
	AUTO(vec_release) VEC(struct open_call) stack = {0};
	uint64_t last_ns = 0;
	VEC_FOREACH(event, &trace->events) {
		if (event->thread != thread)
			continue;
		uint64_t step_ns = event->code == EVENT_OWN_TIME ? 0 : event->time_ns - last_ns;
		last_ns = event->time_ns;
		bool is_open = false;
		VEC_FOREACH(call, &stack) {
			if (call->function != function)
				continue;
			is_open = true;
			call->duration_ns += step_ns;
			result.sum_ns += step_ns;
			if (call->duration_ns > result.worst_ns)
				result.worst_ns = call->duration_ns;
		}
		result.total_ns += is_open ? step_ns : 0;
		result.self_ns += is_open && VEC_LAST(&stack).function == function ? step_ns : 0;
		result.calls += event->code == EVENT_ENTER + function;
		if (event->code >= EVENT_ENTER)
			VEC_PUSH(&stack, (struct open_call){event->code - EVENT_ENTER, 0});
		else if (event->code <= EVENT_ABANDON)
			stack.count--;
	}
	return result;
}

static void assert_stats(const struct call_stats *stats, struct expectation expected)
{
	assert_int_equal(stats->timed_calls, expected.calls);
	assert_int_equal(stats->self_ns, expected.self_ns);
	assert_int_equal(stats->total_ns, expected.total_ns);
	assert_int_equal(stats->worst_ns, expected.worst_ns);
	assert_true(fabs(call_stats_mean_ns(stats) -
			 (double)expected.sum_ns / (double)expected.calls) < 1);
}

static void sums_equal_a_slow_count_of_every_interval(void **state)
{
	(void)state;
	const struct sample_shape shape = {.functions = 4, .threads = 3, .events = 4000};
	for (uint64_t seed = 0; seed < 20; seed++) {
		AUTO(sample_trace_release)
		struct sample_trace trace = sample_trace_new(seed, shape);
		AUTO(summary_release) struct summary summary = summarize(&trace);
		AUTO(memory_release)
		struct expectation *wholes = memory_new(shape.functions, sizeof(*wholes));
		for (uint32_t thread = 0; thread < shape.threads; thread++) {
			VEC_FOREACH(stats, &summary.threads.items[thread].functions) {
				struct expectation part =
					expect(&trace, thread, stats->function.index);
				assert_stats(stats, part);
				assert_true(part.total_ns <=
					    summary.threads.items[thread].traced_ns);
				struct expectation *whole = &wholes[stats->function.index];
				whole->calls += part.calls;
				whole->self_ns += part.self_ns;
				whole->total_ns += part.total_ns;
				whole->sum_ns += part.sum_ns;
				whole->worst_ns = part.worst_ns > whole->worst_ns ? part.worst_ns
										  : whole->worst_ns;
			}
		}
		for (uint32_t function = 0; function < shape.functions; function++)
			assert_stats(&summary.functions.items[function], wholes[function]);
	}
}

/// Every call and every nanosecond is in the tree once, and the nodes are in order.
static void assert_tree_is_whole(const struct summary *summary)
{
	uint64_t calls = summary->tree_cut_calls;
	uint64_t self_ns = 0;
	uint64_t outermost_ns = 0;
	const struct call_node *nodes = summary->tree.items;
	for (size_t i = 0; i < summary->tree.count; i++) {
		calls += nodes[i].calls;
		self_ns += nodes[i].self_ns;
		if (nodes[i].parent == NO_INDEX) {
			outermost_ns += nodes[i].total_ns;
			continue;
		}
		assert_true(nodes[i].parent < i);
		assert_int_equal(nodes[i].depth, nodes[nodes[i].parent].depth + 1);
		assert_true(nodes[i].depth <= nodes[i - 1].depth + 1);
		assert_true(nodes[i].total_ns <= nodes[nodes[i].parent].total_ns);
	}
	assert_int_equal(calls, summary->timed_calls);
	assert_int_equal(self_ns, summary->traced_ns);
	assert_int_equal(outermost_ns, summary->traced_ns);
}

static void the_tree_agrees_with_the_flat_table(void **state)
{
	(void)state;
	AUTO(sample_trace_release)
	struct sample_trace trace = sample_trace_new(1, (struct sample_shape){6, 4, 50000});
	AUTO(summary_release) struct summary summary = summarize(&trace);
	assert_tree_is_whole(&summary);
	assert_int_equal(summary.tree_cut_calls, 0);
	VEC_FOREACH(stats, &summary.functions) {
		uint64_t self_ns = 0;
		VEC_FOREACH(node, &summary.tree)
			self_ns +=
				node->function.index == stats->function.index ? node->self_ns : 0;
		assert_int_equal(self_ns, stats->self_ns);
	}
}

enum {
	DEEP = 1000000
};

/// `functions` call each other in turn, one nanosecond apart, and never return.
static struct summary summarize_recursion(uint32_t functions)
{
	AUTO(sample_trace_release) struct sample_trace trace = {0};
	sample_trace_define(&trace.profile, functions, 1);
	for (uint32_t i = 0; i < DEEP; i++)
		VEC_PUSH(&trace.events, (struct sample_event){0, EVENT_ENTER + i % functions, i});
	return summarize(&trace);
}

static void deep_direct_recursion_is_one_node_and_counts_once(void **state)
{
	(void)state;
	AUTO(summary_release) struct summary summary = summarize_recursion(1);
	assert_int_equal(summary.open_calls, DEEP);
	assert_int_equal(summary.functions.items[0].total_ns, DEEP - 1);
	assert_int_equal(summary.tree.count, 1);
	assert_int_equal(summary.tree_cut_calls, 0);
	assert_tree_is_whole(&summary);
}

static void deep_mutual_recursion_is_cut_and_counted(void **state)
{
	(void)state;
	AUTO(summary_release) struct summary summary = summarize_recursion(2);
	assert_int_equal(summary.functions.items[1].total_ns, DEEP - 2);
	assert_int_equal(summary.tree.count, CALL_TREE_MAX_DEPTH);
	assert_int_equal(summary.tree_cut_calls, DEEP - CALL_TREE_MAX_DEPTH);
	assert_tree_is_whole(&summary);
}

static void too_many_paths_are_cut_and_counted(void **state)
{
	(void)state;
	AUTO(sample_trace_release)
	struct sample_trace trace = sample_trace_new(2, (struct sample_shape){2000, 2, 2000000});
	AUTO(summary_release) struct summary summary = summarize(&trace);
	assert_int_equal(summary.tree.count, CALL_TREE_MAX_NODES);
	assert_true(summary.tree_cut_calls > 0);
	assert_tree_is_whole(&summary);
}

/// Merges a profile with one static function `f` of util.c at each of the lines, and returns the id
/// that the first of them gets.
static uint32_t merge_lines(struct profile *whole, struct module module, const uint32_t *lines,
			    size_t count)
{
	AUTO(profile_release) struct profile part = {0};
	sample_trace_define(&part, 0, 1);
	struct module_id id = profile_intern_module(&part, module);
	for (size_t i = 0; i < count; i++)
		profile_intern_function(&part,
					(struct function){id, "f", "f", "util.c", lines[i], 0});

	AUTO(profile_merge_release) struct profile_merge merge = {.whole = whole, .part = &part};
	struct event_batch batch = {{0}, 1, (uint32_t[]){EVENT_ENTER}, (uint64_t[]){0}, 0, NULL};
	profile_merge_batch(&merge, &batch);
	profile_merge_finish(&merge);
	assert_int_equal(batch.thread.index, whole->threads.count - 1);
	return batch.codes[0] - EVENT_ENTER;
}

static void merging_joins_what_is_the_same_and_nothing_else(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile whole = {0};
	const struct module built = {"/a/lib.so", "11"};
	const struct module rebuilt = {"/a/lib.so", "22"};
	const struct module copied = {"/b/lib.so", "11"};
	const struct module other = {"/c/lib.so", "33"};
	assert_int_equal(merge_lines(&whole, built, (uint32_t[]){10, 20}, 2), 0);
	assert_int_equal(merge_lines(&whole, copied, (uint32_t[]){20, 10}, 2), 1);
	assert_int_equal(merge_lines(&whole, rebuilt, (uint32_t[]){12}, 1), 0);
	assert_int_equal(whole.functions.count, 2);
	assert_int_equal(merge_lines(&whole, other, (uint32_t[]){10}, 1), 2);
	assert_int_equal(merge_lines(&whole, built, (uint32_t[]){1, 2, 10}, 3), 0);
	assert_int_equal(whole.functions.count, 4);
	assert_int_equal(profile_count(&whole, FACT_OF_RUN, 0, FACT_FILE_COUNT), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_equal_a_slow_count_of_every_interval),
		cmocka_unit_test(the_tree_agrees_with_the_flat_table),
		cmocka_unit_test(deep_direct_recursion_is_one_node_and_counts_once),
		cmocka_unit_test(deep_mutual_recursion_is_cut_and_counted),
		cmocka_unit_test(too_many_paths_are_cut_and_counted),
		cmocka_unit_test(merging_joins_what_is_the_same_and_nothing_else),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
