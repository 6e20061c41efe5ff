/// Stops a thread of another process for a moment, under ptrace. The thread is traced only from the
/// request until it is resumed, and the kernel resumes it if hotseat dies. Call all of these from
/// one thread. SIGCHLD announces each stop.
#pragma once

#include "base/error.h"
#include "symbols/unwinder.h"
#include "target/proc.h"

struct stopped_thread {
	/// After an exec, this may be another id than the one that was asked for.
	pid_t tid;
	/// False if it ended instead.
	bool alive;
	struct unwind_registers registers;
	/// The signal that it was about to receive, or 0.
	int signal;
	/// The call that it is returning from, if the stop was nothing but ours. Otherwise -1.
	long system_call;
};

/// Says why threads cannot be stopped: those of `pid`, or if that is 0, of a child of ours.
MUST_CHECK struct error *thread_stop_check(pid_t pid);

/// Returns false if the thread has gone, or cannot be traced.
bool thread_stop_request(pid_t pid, pid_t tid);
/// A request can be lost in an exec, which leaves the thread traced, under the main thread's id.
/// This repeats it, and returns false if no thread of this id is traced by us.
bool thread_stop_repeat(pid_t tid);
/// For process_options.before_exec: lets the child go on, and waits until it has executed its
/// program. Returns false, with the child running free or ended, if something else came first.
bool thread_stop_at_exec(pid_t child, int *gate_fd, struct stopped_thread *out);
/// Finds a thread that has stopped or ended since it was asked to. The end of `own_child` is left
/// for its supervisor to collect.
bool thread_stop_next(pid_t own_child, struct stopped_thread *out);
/// Returns false unless this thread has stopped since it was asked to.
bool thread_stop_find(pid_t tid, struct stopped_thread *out);
/// For a thread with a `system_call` that is to stay stopped: it is not found again.
void thread_stop_keep(const struct stopped_thread *thread);
/// Changes what its call returns. Returns false if the thread has been killed.
bool thread_stop_set_result(const struct stopped_thread *thread, uint64_t result);
/// Lets a live thread go on as if it had never stopped.
void thread_stop_resume(const struct stopped_thread *thread);

/// True if a stop cannot change what the blocked system call returns, or when, but for putting
/// off a timeout of half an hour or more.
bool thread_stop_is_transparent(pid_t tid, const struct blocked_thread *blocked);
