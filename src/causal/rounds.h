/// Decides what the next round of experiments tries, from the curves so far.
#pragma once

#include "analysis/causal/curves.h"
#include "analysis/causal/line_totals.h"
#include "base/random.h"
#include "causal/experimenter.h"

struct round_planner {
	struct profile *profile;
	struct experiment_options options;
	/// For `options.is_fixed_line`.
	void *context;
	struct random random;
	/// The point is visited so seldom that few windows fit into a run.
	bool has_slow_windows;

	/// The rest starts as zero, and is as of the last review.
	struct line_totals totals;
	struct curves curves;
};

/// Takes in what the profile has gained.
void planner_review(struct round_planner *planner);
/// Appends a round to the profile. Returns false if no line has had samples enough.
bool planner_add_round(struct round_planner *planner);
/// The first window of a round that an earlier run left unfinished, if that round suits the
/// options. Otherwise NO_INDEX.
uint32_t planner_find_unfinished(const struct round_planner *planner);
bool planner_is_settled(const struct round_planner *planner);
void round_planner_release(struct round_planner *planner);
