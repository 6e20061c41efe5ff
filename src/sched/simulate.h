/// Estimates what cold caches cost a watched run, by running the program again with `count`'s model
/// of the caches. Unlike sampling, this needs no thread ever to run warm.
#pragma once

#include "profile/profile.h"
#include "sched/reruns.h"

struct simulate_options {
	/// NULL-terminated.
	char *const *argv;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;
	/// Called before and after the program's run, which is long.
	void (*on_running)(void *context, bool is_running);
	void *context;
};

/// Adds the result to the profile of the watched run, where it also takes the place of an indirect
/// cost that is only a lower bound.
MUST_CHECK struct error *simulate_run(const struct simulate_options *options, struct reruns *reruns,
				      struct supervisor *supervisor, struct profile *profile);
