/// The stacks at which threads blocked or were preempted.
#pragma once

#include "analysis/stack_set.h"

/// The stacks that differ at most in the line of their innermost function.
struct switch_site {
	/// One of them.
	struct stack_id stack;
	uint64_t switches;
	/// 0 for a site of preemption.
	uint64_t blocked_ns;
	/// What those two rest on.
	uint64_t samples;
};

struct switch_sites {
	/// Those with the most switches come first.
	VEC(struct switch_site) sites;
	/// Their sums. Its stack has no meaning.
	struct switch_site all;
};

/// Guard the results with switch_sites_release().
struct switch_sites blocking_sites(const struct stack_set *stacks);
struct switch_sites preemption_sites(const struct stack_set *stacks);
/// The order of `sites`, for qsort().
int switch_sites_compare(const void *left, const void *right);
void switch_sites_release(struct switch_sites *sites);
