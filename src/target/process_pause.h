/// Stops all threads of a process for a moment, in a way that it cannot tell from being preempted.
/// The caller has SIGCHLD blocked in all its threads, and not ignored.
#pragma once

#include <pthread.h>

#include "target/thread_stop.h"

/// The name of the threads that trace.
#define PAUSE_TRACER_NAME "hot-pause"

struct process_pause {
	VEC(struct stopped_thread) threads;
	/// Threads that wait for a disk, or that an earlier pause still holds, to finish a transfer
	/// that it cut short. They run no code during this one, but only rip and rsp are known.
	VEC(struct stopped_thread) held;
	uint64_t began_ns;
};

struct pause_request {
	pid_t pid;
	/// How long the first thread may be kept waiting for the last to stop.
	uint64_t patience_ns;
	/// Called while all are stopped, on the thread that traces them.
	void (*run)(void *context, struct process_pause *pause);
	void *context;
};

enum pause_outcome {
	PAUSE_DONE,
	/// A thread did not stop in time, so nothing was run.
	PAUSE_LATE,
	PAUSE_DENIED,
	PAUSE_PROCESS_ENDED,
};

/// Start with a zeroed one.
struct pauser {
	uint64_t longest_ns;
	size_t count;
	/// Those that outlive their pause, to finish transfers.
	VEC(pthread_t) tracers;
};

enum pause_outcome pauser_run(struct pauser *pauser, const struct pause_request *request);
/// Waits until all transfers are over, which may be for as long as the process lives.
void pauser_release(struct pauser *pauser);

/// The process that traces a thread, or 0 if there is none but a pause.
pid_t pause_foreign_tracer(pid_t tid);
