/// What the trials of `hotseat sched --compare` show. The runs of one round share the machine's
/// mood, so sides are compared round by round.
#pragma once

#include "base/estimate.h"
#include "profile/trials.h"

/// For one run.
struct trial_figures {
	struct estimate elapsed_s;
	struct estimate user_s;
	struct estimate system_s;
	struct estimate cpu_s;
	struct estimate voluntary;
	struct estimate involuntary;
	struct estimate switches;
};

/// A side against the baseline.
struct side_contrast {
	/// The side's less the baseline's.
	struct trial_figures change;
	/// Neither switches clearly less than the other, so the change in time is not what
	/// switching costs.
	bool switches_alike;
	/// The change in CPU time for each switch more. NO_ESTIMATE if they switch alike, or if the
	/// side that switches more is not clearly the dearer one.
	struct estimate switch_cost_s;
	/// The side asked for long slices, and its threads were preempted long before those ended.
	bool slices_were_cut;
	/// They take the same time, in which one gets far more CPU: the program seems to stop by
	/// the clock, and not when its work is done.
	bool runs_for_fixed_time;
};

struct trial_figures trials_mean(const struct trials *trials, size_t side);
struct side_contrast trials_contrast(const struct trials *trials, size_t side);
