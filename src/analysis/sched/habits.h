/// What the stacks of a `hotseat sched` profile say about why threads leave their CPUs.
#pragma once

#include "analysis/stack_set.h"

/// Each is a share of what the threads' stacks have of that metric, or 0 if they have none.
struct habits {
	/// Of their CPU time: in an OpenMP runtime, where threads spin while they wait.
	double spinning;
	/// Of their blocked time: in calls that wait for a device, another process or the clock,
	/// and not for another thread.
	double waiting_outside;
	/// Of their involuntary switches: in sched_yield().
	double yielding;
	/// Of their voluntary switches: those of the monitor in Go's runtime, which sleeps and
	/// looks again whatever the program does.
	double monitoring;
	bool uses_openmp;
	bool uses_go;
	/// The innermost function outside the system's libraries under which they block most
	/// often, and yield most often. NULL if there is none, or too few switches have a stack.
	const struct function *blocker;
	const struct function *yielder;
};

/// `members` says, by thread, which ones are meant, and they have made so many switches.
struct habits habits_find(const struct stack_set *stacks, const bool *members,
			  uint64_t voluntary_switches);
