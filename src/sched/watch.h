/// Follows how a program's threads are scheduled, into a profile.
#pragma once

#include "sched/further_runs.h"

struct sched_options {
	/// Of its sampler's options, only `pid` counts, and `frequency_hz`, which is that of the
	/// samples of a thread's speed.
	struct record_options record;
	/// What counts the work that a thread gets done, if anything does.
	struct periodic_event work;
	/// Begun, and borrowed.
	struct further_runs *further;
};

/// As record_run().
MUST_CHECK struct error *sched_watch(const struct sched_options *options,
				     struct record_outcome *out);
