/// Adds up the work and the waiting of the threads in OpenMP's parallel regions. Memory follows the
/// regions and their teams' sizes, and the runs of which only a part has been seen so far.
#pragma once

#include "profile/details.h"

enum {
	/// Details of a larger team are ignored. No trace can have one.
	MAX_TEAM_SIZE = 8192
};

/// One thread number's part in a region or in one of its barriers, over all runs.
struct team_member {
	/// Runs of the region, or passes through the barrier.
	uint64_t visits;
	/// 0 for a barrier. A task that a thread runs at a barrier is work, and no waiting.
	uint64_t work_ns;
	uint64_t wait_ns;
};

/// By thread number.
typedef VEC(struct team_member) team_member_list;

struct team_barrier {
	/// NO_INDEX for the barrier that closes the region.
	struct function_id function;
	team_member_list members;
};

struct parallel_region {
	struct function_id function;
	/// Runs that were seen whole, and those that were not. Only the former are in the times.
	uint64_t runs;
	uint64_t unfinished_runs;
	uint32_t least_size;
	/// From the start of each run to its end, in the thread that started it.
	uint64_t elapsed_ns;
	team_member_list members;
	/// The closing barrier is the first.
	VEC(struct team_barrier) barriers;
	/// What stands for the tasks that were run at its barriers, or NO_INDEX.
	struct function_id task_function;
	uint64_t task_ns;
};

typedef VEC(struct parallel_region) parallel_region_list;

void parallel_region_list_release(parallel_region_list *regions);

/// What the members of a region or a barrier come to.
struct team_balance {
	uint64_t visits;
	uint64_t least_work_ns;
	uint64_t mean_work_ns;
	uint64_t greatest_work_ns;
	uint64_t work_ns;
	uint64_t wait_ns;
	/// The thread that the others wait for, or NO_INDEX if none stands out.
	uint32_t late_member;
};

struct team_balance team_balance_of(const team_member_list *members);

/// A detail with the form FORM_TEAM, and where it was met.
struct team_step {
	const struct event_detail *detail;
	struct thread_id thread;
	uint64_t time_ns;
	/// hotseat's own time in the thread so far.
	uint64_t own_ns;
	/// The innermost open call, and for how long it has been open.
	struct function_id function;
	uint64_t open_ns;
};

struct teams;

struct teams *teams_new(void);
/// A thread's steps come in order. Those of different threads need not.
void teams_add(struct teams *teams, const struct team_step *step);
/// Call it once. The regions come by falling elapsed time.
parallel_region_list teams_finish(struct teams *teams);
void teams_free(struct teams *teams);
