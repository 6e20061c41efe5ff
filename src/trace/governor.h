/// Corrects the selection while the program runs: adds the functions that the samples show to be
/// hot, and drops those whose calls cost more than the budget allows.
#pragma once

#include "trace/budget.h"
#include "trace/collector.h"
#include "trace/planner.h"

/// Set the first group of members and the budget's share, and zero the rest.
struct governor {
	struct planner *planner;
	struct collector *collector;
	/// Functions that the user named are never dropped, and are not charged to the budget.
	bool spares_named;
	bool has_samples;

	/// The caller keeps its cost of a call and its upkeep up to date.
	struct budget budget;

	/// By function.
	VEC(struct governed_function) functions;
	size_t known_sites;
	uint64_t sampled_ns;
	call_stats_list stats;
	spender_list spenders;
};

void governor_add_samples(struct governor *governor, const weight_list *weights);
/// Looks at the calls and the samples so far, and changes the plans. `now_ns` is the run's time.
void governor_review(struct governor *governor, uint64_t now_ns);
void governor_release(struct governor *governor);
