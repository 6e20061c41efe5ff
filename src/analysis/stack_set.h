/// A profile with all its weights in memory, and what they come to as a whole.
#pragma once

#include "analysis/summary.h"
#include "analysis/usage.h"
#include "base/error.h"

/// Patterns as base/pattern.h has them. A stack is kept if it has a function that matches `focus`,
/// or that list is empty, and none that matches `ignore`.
struct stack_filter {
	string_list focus;
	string_list ignore;
};

static inline bool stack_filter_is_set(const struct stack_filter *filter)
{
	return filter->focus.count > 0 || filter->ignore.count > 0;
}

void stack_filter_release(struct stack_filter *filter);

struct metric_sums {
	struct amount recorded;
	/// The part that the filter keeps.
	struct amount kept;
	/// These are parts of `recorded`, kept or not.
	struct amount cut;
	/// The innermost function has no name.
	struct amount unresolved;
	struct amount *unresolved_by_module;
	/// Cut stacks that the filter might have judged otherwise, had they been whole.
	uint64_t doubtful_samples;
};

/// Start with a zeroed one. Fill the profile and add weights, then settle it.
struct stack_set {
	struct profile profile;
	/// Once settled, only those that the filter keeps.
	weight_list weights;
	/// How many weights were left when equal ones were last added together.
	size_t compacted_count;

	// The rest is set by stack_set_settle().

	/// Borrowed.
	const struct stack_filter *filter;
	/// By metric.
	struct metric_sums *sums;
	/// The filter's patterns that match no function.
	string_list idle_patterns;
};

/// Memory follows the distinct weights, however many are added.
void stack_set_add(struct stack_set *stacks, const weight_list *weights);
/// By node: the stack of its path. The caller frees the result.
struct stack_id *call_tree_stacks(struct profile *profile, const call_node_list *tree);
/// Adds the paths of a trace's call tree as stacks, with their self times and no samples. They all
/// go to the first thread, and to the metric wall-time, which the profile must have.
void stack_set_add_call_tree(struct stack_set *stacks, const call_node_list *tree);
/// Removes the metrics that are not sampled, and renumbers the others, *followed among them.
void stack_set_keep_sampled(struct stack_set *stacks, struct metric_id *followed);
/// Counts the whole, and applies the filter. Call it once.
void stack_set_settle(struct stack_set *stacks, const struct stack_filter *filter);
void stack_set_release(struct stack_set *stacks);

/// NULL gives the first metric, and the name of one that can be negative gives its increase.
MUST_CHECK struct error *stack_set_find_metric(const struct stack_set *stacks, const char *name,
					       struct metric_id *out);

/// By function: whether it matches any of the patterns. Appends those that match none to `idle`.
/// The caller frees the result.
bool *functions_matching(const struct profile *profile, const string_list *patterns,
			 string_list *idle);
