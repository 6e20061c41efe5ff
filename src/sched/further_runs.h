/// What `hotseat sched` does after the run that it watches, and before it closes the profile.
#pragma once

#include "record/record.h"
#include "sched/compare.h"
#include "sched/simulate.h"

/// Fill in what is wanted, and leave the rest zero.
struct further_runs {
	/// NULL for no simulation, and for no comparison.
	const struct simulate_options *simulate;
	const struct compare_options *compare;
	/// As reruns_new() takes it.
	const char *prepare;

	/// NULL if no further run is wanted.
	struct reruns *reruns;
	bool has_begun;
	/// They stopped early, and not because the user said so.
	bool have_failed;
	/// The signal with which the user stopped them, or 0.
	int interruption;
};

/// Call this just before the first run, which is to read *stdin_fd_out.
MUST_CHECK struct error *further_runs_begin(struct further_runs *further, int *stdin_fd_out);
/// Whatever stops them becomes a warning in the profile.
void further_runs_make(struct further_runs *further, const struct record_ending *ending);
/// The exit status of the whole: that of a run which ended unlike the first, or else the first's.
/// If that is 0 although they stopped early, it is `own_failure`, or that of the signal which
/// stopped them. `last_status` is that of the last run.
int further_runs_status(const struct further_runs *further, int last_status, int own_failure);
void further_runs_release(struct further_runs *further);
