/// Adds up the time that threads and goroutines are blocked, by the innermost line in scope.
#pragma once

#include "causal/engine.h"
#include "sample/sleepers.h"

/// Set the first two members, and zero the rest.
struct blocked_tally {
	const struct candidates *candidates;
	/// Gets the metrics, and the stacks of `weights`. Its first thread stands for all.
	struct profile *profile;

	/// For the caller to write, and to empty.
	weight_list weights;
	/// The time that the looks stand for.
	uint64_t watched_ns;
	/// By clock_now_ns().
	uint64_t next_look_ns;

	struct sleepers *sleepers;
	uint64_t last_look_ns;
	/// From the sleepers' modules to indices in the candidates'.
	struct index_map module_indices;
	/// Of the look that is going on: the time that it stands for, and the metrics that it adds
	/// to.
	uint64_t look_ns;
	VEC(struct metric_id) metrics;
};

/// Looks at the processes. `reading` is of now, and says which requests are open.
void blocked_tally_look(struct blocked_tally *tally, const pid_list *pids,
			const struct engine_reading *reading);
/// Takes the place of a look while the program is slowed, which stretches its waits.
void blocked_tally_skip(struct blocked_tally *tally);
void blocked_tally_release(struct blocked_tally *tally);
