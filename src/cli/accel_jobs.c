/// The verbs about a job: start, status and stop.
#include "accel/foreign_image.h"
#include "accel/worker.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/accel_output.h"
#include "cli/accel_verbs.h"
#include "cli/message.h"
#include "cli/progress.h"

#define POLL_NS (25 * NS_PER_MS)

typedef VEC(struct job_status) status_list;

static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
	caught_signal = number;
}

/// A second signal leaves the worker to it.
static void catch_interrupts(void)
{
	const int numbers[] = {SIGINT, SIGTERM};
	struct sigaction action = {.sa_handler = note_signal,
				   .sa_flags = SA_RESTART | SA_RESETHAND};
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (signal(numbers[i], SIG_IGN) != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

static void await_worker(struct accel_state *state)
{
	AUTO(progress_end) struct progress progress = progress_begin();
	uint64_t began_ns = clock_now_ns();
	uint64_t shown_s = 0;
	while (accel_state_is_locked(state, ACCEL_LOCK_WORKER, NULL)) {
		if (caught_signal)
			worker_cancel(state);
		uint64_t elapsed_s = (clock_now_ns() - began_ns) / NS_PER_S;
		AUTO(job_status_release) struct job_status status = {0};
		if (elapsed_s > shown_s)
			error_free(job_status_load(state, &status));
		if (status.phase != PHASE_NONE)
			progress_update(&progress, "%s (%u s)", job_phase_name(status.phase),
					(unsigned)elapsed_s);
		shown_s = elapsed_s;
		clock_sleep_ns(POLL_NS);
	}
}

static struct error *never_started(pid_t pid)
{
	struct error *err = accel_state_check_pid(pid) ?: foreign_image_check(pid, NULL);
	return err
		       ?: error_hint(error_new("process %d has not been accelerated by this user",
					       pid),
				     "`hotseat accel start %d` begins", pid);
}

static int report_result(struct accel_state *state, bool json)
{
	AUTO(job_status_release) struct job_status status = {0};
	struct error *err = job_status_load(state, &status);
	if (err || !status.program)
		return message_fail(STATUS_FAILED, err ?: never_started(state->pid));
	int printed = accel_output_statuses(&status, 1, json);
	if (status.state == JOB_FAILED)
		return message_fail(STATUS_FAILED, error_new("%s", status.cause ?: "it failed"));
	if (caught_signal) {
		signal(caught_signal, SIG_DFL);
		raise(caught_signal);
	}
	return status.outcome == OUTCOME_STOPPED ? STATUS_FAILED : printed;
}

int accel_start_run(const struct accel_request *request)
{
	if (request->waits)
		catch_interrupts();
	AUTO(accel_state_release) struct accel_state state = {0};
	struct accel_job_options options = {request->period_ns, request->progress,
					    request->measure_ns};
	struct error *err =
		accel_state_create(request->pid, &state) ?: worker_start(&state, &options);
	if (err)
		return message_fail(STATUS_FAILED, err);
	if (!request->waits) {
		message_note("started; `hotseat accel status %d` shows how far it is",
			     request->pid);
		return STATUS_OK;
	}
	await_worker(&state);
	return report_result(&state, request->json);
}

static void status_list_release(status_list *list)
{
	VEC_FOREACH(status, list)
		job_status_release(status);
	vec_release(list);
}

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct job_status *)right)->started_ms,
		       ((const struct job_status *)left)->started_ms);
}

static struct error *list_states(pid_t pid, accel_state_list *out)
{
	if (pid == 0)
		return accel_state_list_all(out);
	struct accel_state state = {0};
	struct error *err = accel_state_find(pid, &state);
	if (state.folder)
		VEC_PUSH(out, state);
	return err;
}

int accel_status_run(const struct accel_request *request)
{
	AUTO(accel_state_list_release) accel_state_list states = {0};
	AUTO(status_list_release) status_list statuses = {0};
	struct error *err = list_states(request->pid, &states);
	for (size_t i = 0; !err && i < states.count; i++) {
		struct job_status status = {0};
		err = job_status_load(&states.items[i], &status);
		accel_state_release(&states.items[i]);
		if (status.program)
			VEC_PUSH(&statuses, status);
		if (err && !request->pid)
			message_warn(TAKE(err));
	}
	if (err || (request->pid && statuses.count == 0))
		return message_fail(STATUS_FAILED, err ?: never_started(request->pid));
	VEC_SORT(&statuses, compare_newest_first);
	return accel_output_statuses(statuses.items, statuses.count, request->json);
}

int accel_stop_run(const struct accel_request *request)
{
	AUTO(accel_state_release) struct accel_state state = {0};
	struct error *err =
		accel_state_check_pid(request->pid) ?: accel_state_find(request->pid, &state);
	if (!err && !state.folder)
		err = foreign_image_check(request->pid, NULL);
	if (err)
		return message_fail(STATUS_FAILED, err);
	if (!state.folder) {
		message_note(
			"there is nothing to restore: this user has not accelerated process %d",
			request->pid);
		return STATUS_OK;
	}
	struct live_report report = {0};
	bool was_changed = false;
	err = worker_stop(&state, &report, &was_changed)
		      ?: foreign_image_check(request->pid, state.folder);
	if (!err && report.left_process_count)
		err = error_hint(error_new("%zu worker%s could not be restored: %s",
					   report.left_process_count,
					   text_plural(report.left_process_count),
					   report.left_cause),
				 "run `hotseat accel stop %d` again", request->pid);
	if (err)
		return message_fail(STATUS_FAILED, err);
	message_note(was_changed ? "process %d runs the code that it started with again"
				 : "process %d already runs the code that it started with",
		     request->pid);
	return STATUS_OK;
}
