/// Sampling by looking at each thread in /proc at regular times.
///
/// A blocked thread's stack holds still, so it is read where it is, for time off the CPU. Where
/// perf events are denied, a running thread is stopped under ptrace, and its stack stands for the
/// CPU time that it has used since the last stop.
#pragma once

#include "sample/state.h"

/// Set the first six members, and zero the rest.
struct poller {
	/// The metrics to sample, or NO_INDEX.
	uint32_t cpu_metric;
	uint32_t off_cpu_metric;
	uint64_t period_ns;
	/// Time off the CPU is sampled only in main threads, and without stopping them.
	bool is_light;
	/// There is no news of threads and mappings, so the poller finds those out too.
	bool is_only_source;
	/// If not 0, it looks at so many threads each time, in turns, and stops none. It then
	/// looks more often at first, for the sake of short programs.
	size_t most_looks;

	uint64_t start_ns;
	uint64_t next_ns;
	pid_t newest_id;
	size_t next_turn;
	struct brief_waits ended_threads;
};

/// Starts the clock. What the threads known so far have done before is not counted.
void poller_start(struct poller *poller, struct sampling *sampling);
/// Looks at the threads if that is due. Returns when to call again.
uint64_t poller_serve(struct poller *poller, struct sampling *sampling, uint64_t now_ns);
/// Takes the stack in `sampling->frames`, of a thread that the poller asked to stop.
void poller_take_stop(const struct poller *poller, struct sampling *sampling, struct task *task,
		      const struct thread_activity *activity, enum unwind_end end);
/// Settles what is owed to a task that is ending.
void poller_end(struct poller *poller, struct sampling *sampling, struct task *task);
