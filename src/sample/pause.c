#include "sample/pause.h"

#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"
#include "target/thread_stop.h"
#include "target/timed_wait.h"

/// A thread needs a CPU in order to stop, and the others are held up until it has.
#define LONGEST_WAIT_NS (100 * NS_PER_MS)

#define WAIT_IS_TOUCHY "a thread was in a system call that a stop would disturb"
#define NOT_ALLOWED "its threads may not be stopped under ptrace"
#define TOO_SLOW "its threads did not all stop in time"

struct pause {
	struct sampling *sampling;
	struct supervisor *supervisor;
	pid_t pid;
	uint64_t deadline_ns;
	/// Has the threads that were looked at as keys.
	struct index_map seen;
	/// Those that were asked to stop, and have not yet.
	pid_list awaited;
	VEC(struct stopped_thread) stopped;
};

/// Each rank of Open MPI has a thread of PMIx, which starts with a timeout of two minutes. That
/// timer is none of the program's, and may be late.
static bool is_idle_in_pmix(struct pause *pause, pid_t tid, const struct blocked_thread *blocked)
{
	if (!timed_wait_is_call(blocked->system_call))
		return false;
	struct sampling *sampling = pause->sampling;
	const struct task *task = tasks_get(&sampling->tasks, pause->pid, tid);
	sampling_unwind_blocked(sampling, task, blocked);
	const struct module_set *modules = &sampling->tasks.modules;
	VEC_FOREACH(frame, &sampling->frames)
		if (frame->module < modules->entries.count &&
		    text_starts_with(
			    path_base_name(modules->entries.items[frame->module].module->path),
			    "libpmix."))
			return true;
	return false;
}

static const char *ask_new_threads(struct pause *pause)
{
	AUTO(vec_release) pid_list threads = {0};
	AUTO(vec_release) pid_list unasked = {0};
	proc_list_threads(pause->pid, &threads);
	VEC_FOREACH(tid, &threads) {
		if (index_map_get(&pause->seen, (uint64_t)*tid) != NO_INDEX)
			continue;
		struct blocked_thread blocked;
		if (proc_blocked_thread(*tid, &blocked) &&
		    !thread_stop_is_transparent(*tid, &blocked) &&
		    !is_idle_in_pmix(pause, *tid, &blocked))
			return WAIT_IS_TOUCHY;
		index_map_put(&pause->seen, (uint64_t)*tid, 0);
		VEC_PUSH(&unasked, *tid);
	}
	VEC_FOREACH(tid, &unasked) {
		if (task_request_stop(tasks_get(&pause->sampling->tasks, pause->pid, *tid),
				      STOP_FOR_PAUSE))
			VEC_PUSH(&pause->awaited, *tid);
		else if (!proc_thread_has_ended(pause->pid, *tid))
			return NOT_ALLOWED;
	}
	return NULL;
}

static const char *await_threads(struct pause *pause)
{
	while (pause->awaited.count > 0) {
		pid_t tid = VEC_LAST(&pause->awaited);
		struct stopped_thread thread;
		if (thread_stop_find(tid, &thread)) {
			VEC_PUSH(&pause->stopped, thread);
			pause->awaited.count--;
		} else if (proc_thread_has_ended(pause->pid, tid)) {
			pause->awaited.count--;
		} else if (clock_now_ns() < pause->deadline_ns) {
			struct pollfd signals = {supervisor_fd(pause->supervisor), POLLIN, 0};
			poll(&signals, 1, 1);
			supervisor_handle_signals(pause->supervisor);
		} else {
			return TOO_SLOW;
		}
	}
	return NULL;
}

/// A thread may start another until it has stopped, so the list is read until it is the same.
static const char *stop_all(struct pause *pause)
{
	const char *obstacle = NULL;
	for (size_t seen_before = SIZE_MAX; !obstacle && seen_before != pause->seen.count;) {
		seen_before = pause->seen.count;
		obstacle = clock_now_ns() < pause->deadline_ns ? ask_new_threads(pause) : TOO_SLOW;
		if (!obstacle)
			obstacle = await_threads(pause);
	}
	return obstacle;
}

static void act(struct pause *pause, struct pause_action action)
{
	struct sampling *sampling = pause->sampling;
	struct paused_process paused = {.stacks_are_whole = true};
	VEC_FOREACH(thread, &pause->stopped) {
		const struct task *task = tasks_find(&sampling->tasks, thread->tid);
		if (thread == pause->stopped.items)
			tasks_read_maps(&sampling->tasks, task);
		struct unwind_result result =
			sampling_unwind_live(sampling, task, &thread->registers);
		paused.stacks_are_whole &= result.end == UNWIND_COMPLETE;
		VEC_FOREACH(frame, &sampling->frames)
			VEC_PUSH(&paused.frames, *frame);
	}
	action.run(action.context, &paused);
	vec_release(&paused.frames);
}

const char *pause_process(struct sampling *sampling, struct supervisor *supervisor, pid_t pid,
			  struct pause_action action)
{
	struct pause pause = {
		.sampling = sampling,
		.supervisor = supervisor,
		.pid = pid,
		.deadline_ns = clock_now_ns() + LONGEST_WAIT_NS,
	};
	const char *obstacle = stop_all(&pause);
	if (!obstacle)
		act(&pause, action);
	VEC_FOREACH(thread, &pause.stopped) {
		sampling_resume(sampling, thread);
		tasks_find(&sampling->tasks, thread->tid)->stop_reasons = 0;
	}
	index_map_release(&pause.seen);
	vec_release(&pause.awaited);
	vec_release(&pause.stopped);
	return obstacle;
}
