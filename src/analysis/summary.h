/// What the events of a trace add up to. hotseat's own time is in none of these times.
#pragma once

#include "analysis/counters.h"
#include "analysis/teams.h"

/// The calls of one function, in one thread or in all.
struct call_stats {
	struct function_id function;
	/// Calls with events. Only these have times.
	uint64_t timed_calls;
	/// Calls that were only counted. They belong to no thread.
	uint64_t untimed_calls;
	/// Polls of MPI whose estimated time is in that of the timed calls. Likewise.
	uint64_t merged_calls;
	/// Time as the innermost traced call, which includes callees that are not traced.
	uint64_t self_ns;
	/// Time with at least one call open, so that recursion counts once.
	uint64_t total_ns;
	uint64_t worst_ns;
	/// The sum over the calls that the total leaves out, as they are inside another of the same
	/// function. It can exceed 64 bits.
	double nested_ns;
	/// Sampled CPU time in its own code, and with all that it called. For all threads only.
	uint64_t cpu_self_ns;
	uint64_t cpu_total_ns;
	/// What a prediction is of: its own code, and the code without a prediction that it called.
	uint64_t cpu_credited_ns;
};

static inline uint64_t call_stats_calls(const struct call_stats *stats)
{
	return stats->timed_calls + stats->untimed_calls + stats->merged_calls;
}

/// 0 without timed calls.
static inline double call_stats_mean_ns(const struct call_stats *stats)
{
	double sum_ns = (double)stats->total_ns + stats->nested_ns;
	return stats->timed_calls ? sum_ns / (double)(stats->timed_calls + stats->merged_calls) : 0;
}

typedef VEC(struct call_stats) call_stats_list;

struct thread_summary {
	uint64_t calls;
	/// Time with a traced call open.
	uint64_t traced_ns;
	uint64_t own_ns;
	/// The functions that it called.
	call_stats_list functions;
};

/// One path of calls, over all threads. A function that calls itself stays in one node.
struct call_node {
	struct function_id function;
	/// An index into the tree, or NO_INDEX for an outermost call.
	uint32_t parent;
	/// 0 for an outermost call.
	uint32_t depth;
	uint64_t calls;
	uint64_t self_ns;
	uint64_t total_ns;
	/// Calls below this node that the tree has no room for. Their time is in `self_ns`.
	uint64_t cut_calls;
};

typedef VEC(struct call_node) call_node_list;

struct summary {
	/// By function id.
	call_stats_list functions;
	/// By thread id.
	VEC(struct thread_summary) threads;

	parallel_region_list parallel_regions;
	counter_sums_list counters;

	bool has_tree;
	/// Depth first, each node's children by falling total time.
	call_node_list tree;
	/// All the calls that are in no node.
	uint64_t tree_cut_calls;

	uint64_t timed_calls;
	uint64_t untimed_calls;
	uint64_t merged_calls;
	/// The sum of all self times.
	uint64_t traced_ns;
	uint64_t own_ns;
	/// Calls that ended in EVENT_UNWIND, in EVENT_ABANDON, and not at all.
	uint64_t unwound_calls;
	uint64_t abandoned_calls;
	uint64_t open_calls;

	/// The samples of CPU time: all, those whose stacks are cut, and those in code with no
	/// name.
	uint64_t cpu_ns;
	uint64_t samples;
	uint64_t cut_samples;
	uint64_t unresolved_samples;
};

static inline uint64_t summary_calls(const struct summary *summary)
{
	return summary->timed_calls + summary->untimed_calls + summary->merged_calls;
}

void summary_release(struct summary *summary);
