/// Threads with like names, taken together.
#pragma once

#include "profile/sched_run.h"

struct thread_pool {
	/// Its threads' name, with a * for their last number if that differs among them.
	char *name;
	/// Borrowed from the profile.
	const char *program;
	/// Indices in the run's threads.
	VEC(uint32_t) members;
	/// The most that were alive at once.
	uint64_t peak_threads;
	struct sched_counts counts;
};

typedef VEC(struct thread_pool) thread_pool_list;

/// A pool is the threads of one program whose names differ at most in their last number. Those that
/// were runnable for longest come first. Guard the result with thread_pools_release().
thread_pool_list thread_pools(const struct profile *profile, const struct sched_run *run);
void thread_pools_release(thread_pool_list *pools);

/// Orders by time runnable, falling, and then by switches.
int sched_counts_compare(const struct sched_counts *left, const struct sched_counts *right);
