/// For following how threads are scheduled: what the sampler tells besides stacks.
#pragma once

#include "sample/sample.h"
#include "target/perf_decode.h"

enum thread_origin {
	/// It was found in /proc, in whatever state.
	THREAD_FOUND,
	/// It has just been made, and has not run yet.
	THREAD_BORN,
	/// It is running, and has begun another program.
	THREAD_EXECUTED,
};

/// A sample of user code without its stack, which leaves the program's caches much as they were.
struct point_sample {
	struct code_location location;
	const struct unwind_registers *registers;
	uint64_t time_ns;
	uint64_t period_ns;
	/// It is of the event that measures work, and has no period in time.
	bool is_work;
	/// At most PERF_POINT_STACK_BYTES, from the stack pointer up.
	struct cursor stack_top;
};

/// The calls come in order of time, which is clock_now_ns()'s. Where perf events are denied, there
/// are only the first two.
struct thread_observer {
	/// The thread stays where it is until it has ended.
	void (*begin)(void *context, const struct sampled_thread *thread, enum thread_origin origin,
		      uint64_t time_ns);
	void (*end)(void *context, const struct sampled_thread *thread, uint64_t time_ns);
	void (*take_switch)(void *context, const struct sampled_thread *thread, int cpu,
			    const struct perf_switch *change);
	void (*take_point)(void *context, const struct sampled_thread *thread,
			   const struct point_sample *sample);
	/// Whether the records so far show that it is not blocked, which saves a look at it.
	bool (*is_runnable)(void *context, const struct sampled_thread *thread);
	void *context;
	uint32_t point_frequency_hz;
	struct periodic_event work;
};
