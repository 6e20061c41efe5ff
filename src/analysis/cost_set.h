/// Adds up the costs of a count as they stream by. Memory follows the instructions and the calls
/// that are distinct, however many threads and processes ran them.
#pragma once

#include "analysis/cost_graph.h"

/// Start with a zeroed one.
struct cost_set {
	/// Set it to get `threads`.
	bool by_thread;

	/// By site: own costs.
	value_grid own;
	/// Between sites.
	struct cost_graph calls;
	/// Between functions, with their own costs.
	struct cost_graph functions;
	/// By thread: the sum of its own costs, and its part of `functions`.
	value_grid thread_sums;
	VEC(struct cost_graph) threads;
	/// What the graphs of functions borrow.
	bool *is_only_called;
};

/// The profile defines the costs' ids.
void cost_set_add(struct cost_set *set, const struct profile *profile, const cost_list *costs);
/// Call it once, after the last costs and before any totals are taken.
void cost_set_settle(struct cost_set *set, const struct profile *profile);
/// The costs of all threads, as those of the first. Guard the result with vec_release().
cost_list cost_set_list(const struct cost_set *set);
void cost_set_release(struct cost_set *set);
