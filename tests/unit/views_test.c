#include "analysis/views.h"
#include "sample_recording.h"
#include "support.h"

enum {
	ROUNDS = 30,
	FUNCTIONS = 6,
	/// The function that the closeups and the filters are about.
	CHOSEN = 2,
	IGNORED = 3,
};

static const struct stack_filter keep_all;

static void make_stacks(struct stack_set *stacks, uint64_t seed, const struct stack_filter *filter)
{
	struct sample_recording recording = {0};
	sample_recording_grow(&recording, (struct recording_shape){FUNCTIONS, 200, 300}, &seed);
	*stacks = (struct stack_set){.profile = recording.profile, .weights = recording.weights};
	stack_set_settle(stacks, filter);
}

static const struct frame *frame_of(const struct profile *profile, struct stack_id stack)
{
	return &profile->frames.items[profile->stacks.items[stack.index].frame.index];
}

static struct stack_id parent_of(const struct profile *profile, struct stack_id stack)
{
	return profile->stacks.items[stack.index].parent;
}

/// Whether the innermost frame of a stack belongs to a row.
typedef bool row_test(const struct profile *profile, struct stack_id stack, uint32_t key);

static bool is_function(const struct profile *profile, struct stack_id stack, uint32_t key)
{
	return frame_of(profile, stack)->function.index == key;
}

static bool is_in_module(const struct profile *profile, struct stack_id stack, uint32_t key)
{
	return profile->functions.items[frame_of(profile, stack)->function.index].module.index ==
	       key;
}

static bool is_at_line(const struct profile *profile, struct stack_id stack, uint32_t key)
{
	const struct frame *wanted = &profile->frames.items[key];
	return is_function(profile, stack, wanted->function.index) &&
	       frame_of(profile, stack)->line == wanted->line;
}

static bool is_called_by(const struct profile *profile, struct stack_id stack, uint32_t key)
{
	struct stack_id parent = parent_of(profile, stack);
	if (!is_function(profile, stack, CHOSEN))
		return false;
	if (stack_is_base(parent))
		return key == (parent.index == STACK_CUT.index ? CALLER_CUT : CALLER_NONE);
	return is_function(profile, parent, key - CALLER_FUNCTION);
}

static bool is_callee(const struct profile *profile, struct stack_id stack, uint32_t key)
{
	struct stack_id parent = parent_of(profile, stack);
	return !stack_is_base(parent) && is_function(profile, parent, CHOSEN) &&
	       is_function(profile, stack, key);
}

static bool any_frame(const struct profile *profile, struct stack_id stack, row_test *test,
		      uint32_t key)
{
	for (; !stack_is_base(stack); stack = parent_of(profile, stack))
		if (test(profile, stack, key))
			return true;
	return false;
}

/// Walks every stack of a thread, or with NO_INDEX of all threads.
static struct usage walk_stacks(const struct stack_set *stacks, row_test *test, uint32_t key,
				uint32_t metric, uint32_t thread)
{
	struct usage usage = {0};
	VEC_FOREACH(weight, &stacks->weights) {
		if (weight->metric.index != metric ||
		    (thread != NO_INDEX && weight->thread.index != thread))
			continue;
		if (test(&stacks->profile, weight->stack, key))
			amount_add(&usage.self, weight_amount(weight));
		if (any_frame(&stacks->profile, weight->stack, test, key))
			amount_add(&usage.total, weight_amount(weight));
	}
	return usage;
}

/// Keys below `complete_count` must have a row if they have any weight.
static void assert_table(const struct stack_set *stacks, const struct usage_table *table,
			 row_test *test, uint32_t complete_count, uint32_t thread)
{
	assert_true(table->keys.count > 0);
	for (uint32_t metric = 0; metric < table->metric_count; metric++) {
		uint64_t listed = 0;
		for (size_t row = 0; row < table->keys.count; row++) {
			struct usage expected =
				walk_stacks(stacks, test, table->keys.items[row], metric, thread);
			assert_memory_equal(usage_at(table, row, (struct metric_id){metric}),
					    &expected, sizeof(expected));
			listed += expected.total.value;
		}
		uint64_t all = 0;
		for (uint32_t key = 0; key < complete_count; key++)
			all += walk_stacks(stacks, test, key, metric, thread).total.value;
		assert_true(complete_count == 0 || listed == all);
	}
}

static void tables_agree_with_walking_every_stack(void **state)
{
	(void)state;
	const struct view_request request = {
		.lines = true, .modules = true, .threads = true, .callers = "f2", .callees = "f2"};
	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO(stack_set_release) struct stack_set stacks;
		make_stacks(&stacks, seed, &keep_all);
		AUTO(views_release) struct views views = {0};
		assert_ok(views_compute(&stacks, &request, &views));
		assert_table(&stacks, &views.functions, is_function, FUNCTIONS, NO_INDEX);
		assert_table(&stacks, &views.modules, is_in_module, stacks.profile.modules.count,
			     NO_INDEX);
		assert_table(&stacks, &views.lines, is_at_line, 0, NO_INDEX);
		assert_table(&stacks, &views.callers.rows, is_called_by,
			     CALLER_FUNCTION + FUNCTIONS, NO_INDEX);
		assert_table(&stacks, &views.callees.rows, is_callee, FUNCTIONS, NO_INDEX);
		VEC_FOREACH(thread, &views.threads)
			assert_table(&stacks, &thread->functions, is_function, FUNCTIONS,
				     thread->thread.index);
	}
}

static void filter_keeps_exactly_the_matching_stacks(void **state)
{
	(void)state;
	AUTO(stack_filter_release) struct stack_filter filter = {0};
	string_list_add(&filter.focus, "f2");
	string_list_add(&filter.ignore, "f3@libm*");
	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO(stack_set_release) struct stack_set all;
		AUTO(stack_set_release) struct stack_set filtered;
		make_stacks(&all, seed, &keep_all);
		make_stacks(&filtered, seed, &filter);
		size_t kept = 0;
		VEC_FOREACH(weight, &all.weights) {
			if (!any_frame(&all.profile, weight->stack, is_function, CHOSEN) ||
			    any_frame(&all.profile, weight->stack, is_function, IGNORED))
				continue;
			assert_true(kept < filtered.weights.count);
			assert_int_equal(filtered.weights.items[kept++].value, weight->value);
		}
		assert_int_equal(filtered.weights.count, kept);
		assert_int_equal(filtered.sums[0].recorded.value, all.sums[0].kept.value);
	}
}

static void each_path_has_one_node_that_spells_its_stacks(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO(stack_set_release) struct stack_set stacks;
		make_stacks(&stacks, seed, &keep_all);
		const struct profile *profile = &stacks.profile;
		AUTO(path_tree_release)
		struct path_tree tree = path_tree_build(profile, RECURSION_KEPT);
		for (uint32_t i = 0; i < profile->stacks.count; i++) {
			struct stack_id stack = {i};
			uint32_t node = tree.node_of_stack[i];
			for (; !stack_is_base(stack); stack = parent_of(profile, stack)) {
				assert_true(is_function(profile, stack,
							tree.nodes.items[node].function.index));
				node = tree.nodes.items[node].parent;
			}
			assert_int_equal(node != NO_INDEX, stack.index == STACK_CUT.index);
		}
		AUTO(index_map_release) struct index_map seen = {0};
		VEC_FOREACH(node, &tree.nodes)
			index_map_put(&seen, index_pair(node->parent, node->function.index), 0);
		assert_int_equal(seen.count, tree.nodes.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_agree_with_walking_every_stack),
		cmocka_unit_test(filter_keeps_exactly_the_matching_stacks),
		cmocka_unit_test(each_path_has_one_node_that_spells_its_stacks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
