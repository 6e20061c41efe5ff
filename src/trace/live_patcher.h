/// Sees to it that changes to the plans reach every process that is running. An idle process gets
/// them when it next shows signs of life.
#pragma once

#include "trace/planner.h"
#include "trace/runner.h"

/// Set the first two members, and zero the rest.
struct live_patcher {
	struct planner *planner;
	struct runner *runner;

	VEC(struct followed_process) processes;
	/// From a pid to its index. An entry that does not lead to its pid is out of date.
	struct index_map by_pid;
	/// The planner's, when it was last looked at.
	uint32_t revision;
	/// The process that was updated last, or 0, and the descriptor that that left.
	pid_t open_pid;
	int open_memory;
};

/// Processes that have been sampled, or have loaded a module, which then lacks the changes.
void live_patcher_note_active(struct live_patcher *patcher, const pid_list *pids, uint64_t now_ns,
			      bool have_new_code);
/// Updates the processes that are behind.
void live_patcher_serve(struct live_patcher *patcher, const struct tick_clock *clock);
void live_patcher_release(struct live_patcher *patcher);
