/// Brings one running process's code into line with the plans as they are now.
#pragma once

#include "trace/planner.h"
#include "trace/runner.h"

struct process_update {
	struct planner *planner;
	struct runner *runner;
	pid_t pid;
	/// From live_code_open(), or -1. It is replaced if it does not lead to the roster.
	int memory;
	/// Where its roster was last time, or 0. It is looked for if it is not there.
	uint64_t roster_runtime_addr;
	/// The run's time, for the facts of the functions that get patched.
	uint64_t now_ns;
};

/// Returns false if something is left that may succeed later. Notes in the profile which late
/// functions are patched, and why the others are not.
bool process_update_run(struct process_update *update);
