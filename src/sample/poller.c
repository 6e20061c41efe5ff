#include "sample/poller.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "target/thread_stop.h"

/// With many threads the period is stretched to this for each, about twenty times what a look
/// costs.
#define LEAST_PERIOD_A_THREAD_NS (NS_PER_MS / 10)
#define FIRST_TURN_NS (10 * NS_PER_MS)

static uint64_t mean_pause_ns(const struct poller *poller, uint64_t now_ns)
{
	uint64_t early_ns = FIRST_TURN_NS + (now_ns - poller->start_ns) / 4;
	return poller->most_looks ? MIN(poller->period_ns, early_ns) : poller->period_ns;
}

void poller_start(struct poller *poller, struct sampling *sampling)
{
	uint64_t now_ns = clock_now_ns();
	poller->start_ns = now_ns;
	poller->next_ns = now_ns + mean_pause_ns(poller, now_ns);
	VEC_FOREACH(task, &sampling->tasks.tasks) {
		struct poll_state *poll = &(*task)->poll;
		proc_thread_activity((*task)->thread.tid, &poll->activity);
		poll->sampled_cpu_ns = poll->activity.cpu_ns;
		poll->looked_ns = now_ns;
		if (poller->off_cpu_metric != NO_INDEX)
			brief_waits_start(&poll->brief_waits, (*task)->thread.tid);
	}
}

static void pay_off_cpu(const struct poller *poller, struct sampling *sampling, struct task *task)
{
	struct poll_state *poll = &task->poll;
	if (poll->owed_samples == 0)
		return;
	sampling_emit(sampling, task, &poll->blocked_frames,
		      (struct sample){.metric = poller->off_cpu_metric,
				      .count = poll->owed_samples,
				      .value = poll->owed_ns,
				      .end = poll->blocked_end});
	poll->owed_samples = 0;
	poll->owed_ns = 0;
}

static void pay_brief_waits(const struct poller *poller, struct sampling *sampling,
			    const struct task *task, uint64_t missed_ns)
{
	code_location_list frames = {.items = &BRIEF_WAITS_LOCATION, .count = 1};
	if (missed_ns > 0)
		sampling_emit(sampling, task, &frames,
			      (struct sample){.metric = poller->off_cpu_metric,
					      .count = missed_ns / poller->period_ns,
					      .value = missed_ns});
}

/// Returns false if the thread woke up meanwhile, so that what was read may be of two stacks.
static bool read_blocked_stack(const struct poller *poller, struct sampling *sampling,
			       struct task *task)
{
	struct poll_state *poll = &task->poll;
	struct blocked_thread blocked;
	if (!proc_blocked_thread(task->thread.tid, &blocked))
		return false;
	if (poller->is_only_source)
		tasks_read_maps(&sampling->tasks, task);
	struct unwind_result result = sampling_unwind_blocked(sampling, task, &blocked);
	struct thread_activity after;
	if (!proc_thread_activity(task->thread.tid, &after) || after.runs != poll->activity.runs)
		return false;

	code_locations_copy(&sampling->frames, &poll->blocked_frames);
	poll->blocked_end = result.end;
	poll->blocked_call = blocked;
	poll->blocked_runs = after.runs;
	// /proc gives no frame pointer. Only a stop does.
	if (result.end == UNWIND_NO_REGISTER && !poller->is_light && !poller->most_looks &&
	    thread_stop_is_transparent(task->thread.tid, &blocked))
		task_request_stop(task, STOP_FOR_BLOCKED_STACK);
	return true;
}

/// Our own stop gives the thread a turn, after which it blocks as before.
static bool is_blocked_as_before(struct task *task)
{
	struct poll_state *poll = &task->poll;
	if (!poll->is_blocked || poll->activity.runs == poll->blocked_runs)
		return poll->is_blocked;

	struct blocked_thread now;
	bool is_same = poll->was_stopped && poll->activity.runs == poll->blocked_runs + 1 &&
		       proc_blocked_thread(task->thread.tid, &now) &&
		       now.stack_pointer == poll->blocked_call.stack_pointer &&
		       now.instruction_pointer == poll->blocked_call.instruction_pointer;
	poll->was_stopped = false;
	poll->blocked_runs = poll->activity.runs;
	return is_same;
}

/// Returns false if the thread has ended.
static bool look_at_running(const struct poller *poller, struct sampling *sampling,
			    struct task *task)
{
	struct task_status status;
	if (!proc_task_status(task->thread.pid, task->thread.tid, &status))
		return false;
	// Another thread that calls exec takes the main thread's place, with its own CPU time.
	bool is_main = task->thread.tid == task->thread.pid;
	if (task_status_has_ended(&status)) {
		task->poll.activity = (struct thread_activity){0};
		return false;
	}
	// A main thread's new name mostly comes from exec.
	if (is_main && strcmp(task->thread.name, status.name) != 0) {
		tasks_note_program(&sampling->tasks, task, status.name);
		if (task->poll.has_had_siblings)
			task->poll.sampled_cpu_ns = task->poll.activity.cpu_ns;
	}
	tasks_note_name(task, status.name);

	if (status.state != 'R' || poller->cpu_metric == NO_INDEX)
		return true;
	if (task_request_stop(task, STOP_FOR_CPU_TIME) || thread_stop_repeat(task->thread.tid))
		task->stop_reasons |= STOP_FOR_CPU_TIME;
	else
		sampling->counts.lost_samples++;
	return true;
}

/// Returns false if the thread has ended.
static bool look_at(const struct poller *poller, struct sampling *sampling, struct task *task,
		    uint64_t now_ns)
{
	struct poll_state *poll = &task->poll;
	uint64_t elapsed_ns = now_ns - MIN(poll->looked_ns, now_ns);
	poll->looked_ns = now_ns;
	poll->has_had_siblings |= task->process->thread_count > 1;
	bool is_watched = poller->off_cpu_metric != NO_INDEX &&
			  (!poller->is_light || task->thread.tid == task->thread.pid);
	if (task->stop_reasons && !thread_stop_repeat(task->thread.tid))
		task->stop_reasons = 0;
	if (task->stop_reasons || (!is_watched && !poller->is_only_source))
		return true;
	const struct thread_observer *observer = sampling->tasks.observer;
	bool is_runnable = observer && !poller->is_only_source &&
			   observer->is_runnable(observer->context, &task->thread);
	struct thread_activity before = poll->activity;
	if (!proc_thread_activity(task->thread.tid, &poll->activity))
		return false;
	bool has_run = poll->activity.runs != before.runs || poll->activity.cpu_ns != before.cpu_ns;

	if (is_watched) {
		poll->is_blocked = !is_runnable && (is_blocked_as_before(task) ||
						    read_blocked_stack(poller, sampling, task));
		poll->owed_samples += poll->is_blocked;
		poll->owed_ns += poll->is_blocked ? elapsed_ns : 0;
		if (!task->stop_reasons)
			pay_off_cpu(poller, sampling, task);
		struct look_span span = {elapsed_ns, before, poll->activity, poll->is_blocked};
		if (!poller->is_light)
			pay_brief_waits(poller, sampling, task,
					brief_waits_take(&poll->brief_waits, task->thread.tid,
							 &span, poller->period_ns));
	}
	return !poller->is_only_source || !has_run || look_at_running(poller, sampling, task);
}

/// While another thread calls exec, the main thread seems to have ended.
static bool may_be_replaced(const struct task *task)
{
	return task->thread.tid == task->thread.pid && !proc_has_ended(task->thread.pid);
}

static void find_new_threads(struct poller *poller, struct sampling *sampling)
{
	pid_t newest_id = proc_newest_id();
	if (newest_id == poller->newest_id && newest_id != 0)
		return;
	poller->newest_id = newest_id;
	AUTO(vec_release) pid_list added = {0};
	tasks_scan_family(&sampling->tasks, &added);
}

/// A stop stands for the CPU time since the last one. Only with exponential pauses is that the same
/// wherever the stop falls; with others, work that follows a sleep gets too little.
static uint64_t choose_pause_ns(const struct poller *poller, struct sampling *sampling,
				uint64_t mean_ns)
{
	if (poller->cpu_metric == NO_INDEX)
		return sampling_random_pause_ns(sampling, mean_ns);
	return (uint64_t)(-log1p(-erand48(sampling->random_state)) * (double)mean_ns);
}

uint64_t poller_serve(struct poller *poller, struct sampling *sampling, uint64_t now_ns)
{
	if (now_ns < poller->next_ns)
		return poller->next_ns;
	if (poller->is_only_source)
		find_new_threads(poller, sampling);
	struct task_table *tasks = &sampling->tasks;
	size_t looks = tasks->tasks.count;
	if (poller->most_looks)
		looks = MIN(looks, poller->most_looks);
	// The turns go from the last task to the first, as a removal moves the last.
	for (size_t i = 0; i < looks; i++) {
		if (poller->next_turn == 0 || poller->next_turn > tasks->tasks.count)
			poller->next_turn = tasks->tasks.count;
		struct task *task = tasks->tasks.items[--poller->next_turn];
		if (!look_at(poller, sampling, task, now_ns) && poller->is_only_source &&
		    !may_be_replaced(task))
			tasks_remove(tasks, task);
	}

	uint64_t least_ns = looks * LEAST_PERIOD_A_THREAD_NS;
	uint64_t period_ns = MAX(mean_pause_ns(poller, now_ns), least_ns);
	poller->next_ns = now_ns + choose_pause_ns(poller, sampling, period_ns);
	return poller->next_ns;
}

void poller_take_stop(const struct poller *poller, struct sampling *sampling, struct task *task,
		      const struct thread_activity *activity, enum unwind_end end)
{
	struct poll_state *poll = &task->poll;
	brief_waits_note_stop(&poll->brief_waits, clock_now_ns() - task->stop_request_ns);
	// Stopping is one turn. With more, the thread went on before it was asked.
	if ((task->stop_reasons & STOP_FOR_BLOCKED_STACK) &&
	    activity->runs == poll->blocked_runs + 1) {
		code_locations_copy(&sampling->frames, &poll->blocked_frames);
		poll->blocked_end = end;
		poll->blocked_runs = activity->runs;
		poll->was_stopped = true;
	}
	pay_off_cpu(poller, sampling, task);

	if ((task->stop_reasons & STOP_FOR_CPU_TIME) && activity->cpu_ns > poll->sampled_cpu_ns) {
		sampling_emit(sampling, task, &sampling->frames,
			      (struct sample){.metric = poller->cpu_metric,
					      .count = 1,
					      .value = activity->cpu_ns - poll->sampled_cpu_ns,
					      .end = end});
		poll->sampled_cpu_ns = activity->cpu_ns;
	}
}

void poller_end(struct poller *poller, struct sampling *sampling, struct task *task)
{
	pay_off_cpu(poller, sampling, task);
	pay_brief_waits(poller, sampling, task,
			brief_waits_end(&task->poll.brief_waits, &poller->ended_threads,
					poller->period_ns));
}
