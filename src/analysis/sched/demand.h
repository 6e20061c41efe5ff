/// Runnable threads against usable cores, over a run or a part of it.
#pragma once

#include "profile/sched_run.h"

struct demand {
	uint64_t start_ns;
	uint64_t length_ns;
	/// Means over that time.
	double running_threads;
	double waiting_threads;
	double usable_cores;
	double switches_per_s;
};

static inline double demand_runnable_threads(const struct demand *demand)
{
	return demand->running_threads + demand->waiting_threads;
}

/// Of up to `count` periods, from `first` on.
struct demand demand_of_periods(const struct sched_run *run, size_t first, size_t count);
struct demand demand_of_run(const struct sched_run *run);

enum contention {
	/// They hardly wait for a CPU.
	CONTENTION_NONE,
	/// More of them are runnable than there are cores.
	CONTENTION_OWN,
	/// They wait although there would be cores for them.
	CONTENTION_OTHER,
};

enum contention contention_of_run(const struct sched_run *run);
