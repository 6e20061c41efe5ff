#include "accel/job.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "accel/job_parts.h"
#include "accel/leftover_counters.h"
#include "accel/meter.h"
#include "accel/rewriting/instrumented_binary.h"
#include "accel/rewriting/rewrite.h"
#include "base/file.h"

/// Holds room on the disk for the last status, which must be able to say that the disk is full.
#define RESERVE_FILE "reserve"

enum {
	RESERVE_BYTES = 16 << 10
};

static struct error *reserve_room(const struct accel_state *state)
{
	AUTO(memory_release) char *path = accel_state_path(state, RESERVE_FILE);
	AUTO(memory_release) char *zeros = memory_new(RESERVE_BYTES, 1);
	return file_replace(path, zeros, RESERVE_BYTES);
}

static void release_room(const struct accel_state *state)
{
	AUTO(memory_release) char *path = accel_state_path(state, RESERVE_FILE);
	unlink(path);
}

void accel_job_free(struct accel_job *job)
{
	if (job->program)
		live_close(job->program);
	accel_config_release(&job->config);
	eligibility_release(&job->eligibility);
	progress_places_release(&job->places);
	job_status_release(&job->status);
	code_image_release(&job->instrumented);
	code_image_release(&job->optimised);
	for (size_t i = 0; i < ARRAY_LENGTH(job->gated); i++)
		vec_release(&job->gated[i].entries);
	free(job->profile_path);
	free(job);
}

static const char *origin_binary(const struct accel_job *job)
{
	return job->eligibility.origin_path ?: job->eligibility.running_path;
}

static enum job_code own_code(const struct accel_job *job)
{
	return accel_job_runs_instrumented_binary(job) ? CODE_INSTRUMENTED : CODE_ORIGINAL;
}

static struct error *check_everything(struct accel_job *job)
{
	pid_t pid = job->state->pid;
	struct error *err = accel_config_load(job->state, &job->config);
	err = err
		      ?: eligibility_of_process(pid, job->state->folder, job->config.origin_exe,
						&job->eligibility);
	err = err ?: eligibility_refusal(&job->eligibility);
	if (!err && job->options.measure_ns > 0)
		err = progress_places_find(pid, job->options.progress ?: job->config.progress,
					   &job->places);
	if (!err && !accel_job_may_use_gates(job))
		err = meter_check(pid, &job->places);
	return err ?: live_open(pid, job->state->folder, &job->program);
}

/// What an earlier job put in stays until this one has something to put in its place.
static void begin_status(struct accel_job *job, const struct job_status *earlier)
{
	struct job_status *status = &job->status;
	*status = job_status_make(job->state->pid, job->eligibility.program ?: "?");
	status->code = earlier->program ? earlier->code : own_code(job);
	status->replaced_count = earlier->replaced_count;
	status->process_count = earlier->process_count;
	if (!job->eligibility.program)
		return;
	status->origin_path = string_copy(job->eligibility.origin_path ?: job->eligibility.program);
	status->origin_build_id = executable_build_id(origin_binary(job));
}

struct error *accel_job_prepare(struct accel_state *state, const struct accel_job_options *options,
				const volatile sig_atomic_t *is_cancelled, struct accel_job **out)
{
	AUTO(accel_job_release) struct accel_job *job = memory_new(1, sizeof(*job));
	job->state = state;
	job->options = *options;
	job->vigil = (struct vigil){state, is_cancelled};
	job->profile_path = accel_state_path(state, STATE_PROFILE_FILE);
	AUTO(job_status_release) struct job_status earlier = {0};
	error_free(job_status_load(state, &earlier));

	struct error *refusal = check_everything(job);
	begin_status(job, &earlier);
	if (refusal) {
		// The account of code that is in place is worth more than that of a mistyped
		// option.
		job_status_fail(&job->status, refusal);
		if (earlier.outcome != OUTCOME_APPLIED)
			error_free(job_status_save(&job->status, state));
		return refusal;
	}
	enum job_phase first_phase =
		accel_job_runs_instrumented_binary(job) ? PHASE_COLLECTING : PHASE_INSTRUMENTING;
	struct error *err = reserve_room(state) ?: accel_job_enter(job, first_phase);
	if (err) {
		release_room(state);
		return err;
	}
	*out = TAKE(job);
	return NULL;
}

struct error *accel_job_enter(struct accel_job *job, enum job_phase phase)
{
	struct error *err = vigil_check(&job->vigil);
	if (err)
		return err;
	job->status.phase = phase;
	return job_status_save(&job->status, job->state);
}

void accel_job_note_pauses(struct accel_job *job, const struct live_report *report)
{
	job->status.pause_ns = MAX(job->status.pause_ns, report->longest_pause_ns);
}

static struct error *restore(struct accel_job *job)
{
	struct live_report report = {0};
	struct error *err = live_restore(job->program, &report);
	accel_job_note_pauses(job, &report);
	if (err)
		return err;
	job->current = NULL;
	job->status.code = own_code(job);
	job->status.replaced_count = 0;
	return NULL;
}

struct error *accel_job_switch_to(struct accel_job *job, const struct code_image *image)
{
	if (job->has_touched && job->current == image)
		return NULL;
	job->has_touched = true;
	if (!image)
		return restore(job);

	// Written ahead, so that the status of a killed worker errs towards a changed process.
	struct job_status *status = &job->status;
	status->code = image == &job->instrumented ? CODE_INSTRUMENTED : CODE_OPTIMISED;
	struct live_report report = {0};
	struct error *err =
		job_status_save(status, job->state) ?: live_redirect(job->program, image, &report);
	accel_job_note_pauses(job, &report);
	job->current = image;
	status->process_count = report.process_count;
	status->left_process_count = report.left_process_count;
	job_status_set_text(&status->left_cause,
			    report.left_process_count ? report.left_cause : NULL);
	status->replaced_count = image != &job->instrumented
					 ? image->replaced_count - MIN(image->replaced_count,
								       report.busy_entry_count)
					 : 0;
	return err;
}

static struct error *plan_rewrite(const struct accel_job *job, bool is_instrumented,
				  struct rewrite_job *out)
{
	*out = (struct rewrite_job){
		.binary_path = origin_binary(job),
		.name = path_base_name(job->status.origin_path),
		.folder = job->state->folder,
		.instrumented_path = accel_job_runs_instrumented_binary(job)
					     ? job->eligibility.running_path
					     : NULL,
	};
	uint64_t room_bytes = 0;
	return rewrite_room_bytes(out->binary_path, is_instrumented, &room_bytes)
		       ?: live_find_range(job->program, room_bytes, &out->free_elf_vaddr);
}

static struct error *instrument(struct accel_job *job)
{
	if (accel_job_runs_instrumented_binary(job))
		return instrumented_binary_counters(job->eligibility.running_path,
						    &job->instrumented)
			       ?: accel_job_switch_to(job, NULL);
	// A killed worker may have left slow code in, which should not run while BOLT does.
	struct error *err = NULL;
	if (job->status.code != CODE_OPTIMISED && live_is_redirected(job->program))
		err = accel_job_switch_to(job, NULL);
	struct rewrite_job rewrite;
	err = err ?: plan_rewrite(job, true, &rewrite);
	err = err ?: rewrite_instrumented_image(&rewrite, &job->instrumented);
	err = err ?: vigil_check(&job->vigil);
	return err ?: accel_job_switch_to(job, &job->instrumented);
}

static struct error *optimise(struct accel_job *job)
{
	AUTO(vec_release) VEC(uint64_t) gated = {0};
	if (accel_job_may_use_gates(job) &&
	    !meter_suits_breakpoints(job->program, &job->places, &job->vigil))
		VEC_FOREACH(function, &job->places.functions)
			VEC_PUSH(&gated, function->runtime_addr - live_load_bias(job->program));
	struct rewrite_job rewrite;
	struct error *err = vigil_check(&job->vigil) ?: plan_rewrite(job, false, &rewrite);
	rewrite.gated_elf_vaddrs = gated.items;
	rewrite.gated_count = gated.count;
	err = err ?: rewrite_optimised_image(&rewrite, job->profile_path, &job->optimised);
	if (err)
		return err;
	job->status.matched_share = job->optimised.matched_share;
	VEC_FOREACH(function, &job->optimised.skipped)
		VEC_PUSH(&job->status.skipped,
			 (struct skipped_note){string_copy(function->symbol),
					       string_copy(function->reason)});
	return NULL;
}

static struct error *run_phases(struct accel_job *job)
{
	struct error *err = instrument(job);
	err = err ?: accel_job_enter(job, PHASE_COLLECTING);
	err = err ?: accel_job_collect(job);
	err = err ?: accel_job_enter(job, PHASE_OPTIMISING);
	err = err ?: optimise(job);
	err = err ?: accel_job_enter(job, PHASE_PATCHING);
	err = err ?: accel_job_switch_to(job, &job->optimised);
	return err ?: accel_job_measure(job);
}

/// Takes `err`, which is why the job did not come to its end.
static void give_up(struct accel_job *job, struct error *err)
{
	struct job_status *status = &job->status;
	AUTO(error_release) struct error *cause = err;
	AUTO(error_release) struct error *stuck = job->has_touched ? restore(job) : NULL;
	status->is_alive = accel_state_is_alive(job->state);
	if (!status->is_alive) {
		AUTO(error_release)
		struct error *ended = error_new("the process ended while hotseat was %s",
						job_phase_name(status->phase));
		job_status_fail(status, ended);
	} else if (stuck && stuck->system_code == ESRCH) {
		// An exec has taken our code with it.
		status->code = own_code(job);
		status->replaced_count = 0;
		job_status_fail(status, stuck);
	} else if (stuck) {
		stuck = error_hint(
			error_wrap(stuck, "%s; and the original code is not back", cause->message),
			"run `hotseat accel stop %d`", status->pid);
		job_status_fail(status, stuck);
	} else if (*job->vigil.is_cancelled) {
		status->state = JOB_FINISHED;
		status->outcome = OUTCOME_STOPPED;
	} else {
		job_status_fail(status, cause);
	}
}

/// A BINARY.inst keeps the code that its file has.
static void unlock_leftover_counters(const struct accel_job *job)
{
	if (!job->has_touched || !job->instrumented.path)
		return;
	AUTO(vec_release) pid_list processes = {0};
	live_list_processes(job->program, &processes);
	leftover_counters_unlock(&job->instrumented, &processes, live_load_bias(job->program));
}

void accel_job_run(struct accel_job *job)
{
	struct error *err = run_phases(job);
	if (err)
		give_up(job, err);
	else
		job->status.state = JOB_FINISHED;
	unlock_leftover_counters(job);
	if (job->status.state == JOB_FINISHED)
		job->status.phase = PHASE_NONE;
	release_room(job->state);
	// There is nobody to tell. The status then reads as that of a worker that was killed.
	error_free(job_status_save(&job->status, job->state));
}
