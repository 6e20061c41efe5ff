/// `hotseat sched --compare`: after the run that is watched, the program is repeated unwatched
/// under each side in turn.
#pragma once

#include "profile/writer.h"
#include "sched/reruns.h"
#include "sched/sides.h"

struct compare_options {
	char *const *argv;
	struct side_plan plan;
	/// 0 chooses by how long the first run took.
	size_t rounds;
	/// Called before each repeat, of which `done` of `total` are over, and with 0 of 0 at the
	/// end.
	void (*on_progress)(void *context, size_t done, size_t total);
	void *context;
};

/// Call this after reruns_end_first(), and before any other program is started. Each whole round
/// goes into the profile and is written at once, so it outlasts any failure.
MUST_CHECK struct error *compare_run(const struct compare_options *options, struct reruns *reruns,
				     struct supervisor *supervisor, struct profile *profile,
				     struct profile_writer *writer);
