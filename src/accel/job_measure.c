#include <errno.h>
#include <sys/param.h>

#include "accel/job_parts.h"
#include "accel/meter.h"
#include "accel/rewriting/call_gates.h"
#include "base/clock.h"
#include "base/text.h"

#define LEAST_PATIENCE_NS (5 * NS_PER_S)

struct measurement {
	struct accel_job *job;
	struct meter *meter;
};

static struct error *observe(void *context, bool is_optimised, uint64_t length_ns,
			     struct trial_window *out)
{
	struct measurement *measurement = context;
	struct accel_job *job = measurement->job;
	const struct code_image *image = is_optimised ? &job->optimised : NULL;
	if (job->optimised.gates.count > 0)
		image = &job->gated[is_optimised];
	return accel_job_switch_to(job, image) ?: meter_observe(measurement->meter, length_ns, out);
}

/// NULL if there is something to count.
static const char *why_nothing_is_counted(const struct accel_job *job)
{
	if (job->options.measure_ns == 0)
		return "--measure was 0";
	if (job->places.points.count > 0 || job->places.functions.count > 0)
		return NULL;
	return job->places.has_taken_points
		       ? "another hotseat command is listening to the progress points"
		       : "the program has no progress point; name a function with --progress";
}

static uint64_t patience_ns(const struct accel_job *job)
{
	return MAX(LEAST_PATIENCE_NS, job->options.measure_ns);
}

static char *describe_caveats(const struct accel_job *job, const struct meter *meter)
{
	const char *baseline =
		accel_job_runs_instrumented_binary(job)
			? "the comparison is with the instrumented code, not the original"
			: NULL;
	const char *counting = meter_caveat(meter);
	if (baseline && counting)
		return string_format("%s; %s", baseline, counting);
	return baseline || counting ? string_copy(baseline ?: counting) : NULL;
}

static char *describe_standstill(const struct accel_job *job)
{
	struct short_text patience = text_duration((double)patience_ns(job));
	if (job->places.points.count == 0 || !job->places.points.items[0].is_narrowed)
		return string_format("the program made no progress for %s", patience.text);
	return string_format("no point named '%s' was visited for %s; check the name, as those of "
			     "Fortran's points cannot be listed",
			     job->places.wanted, patience.text);
}

static struct error *compare(struct accel_job *job, enum trial_verdict *out)
{
	struct job_status *status = &job->status;
	struct meter_setup setup = {job->program, &job->places, &job->optimised, &job->vigil,
				    patience_ns(job)};
	if (job->optimised.gates.count > 0) {
		job->gated[false] = call_gates_view(&job->optimised, false);
		job->gated[true] = call_gates_view(&job->optimised, true);
	}
	AUTO(meter_release) struct meter *meter = NULL;
	struct live_report report = {0};
	struct error *err = meter_open(&setup, &report, &meter);
	accel_job_note_pauses(job, &report);
	struct trial_subject subject = {observe, &(struct measurement){job, meter}};
	struct trial_result result;
	err = err ?: trial_run(&subject, job->options.measure_ns, &result);
	if (err && err->system_code == EDOM) {
		status->gain_note = string_format("%s; %s", err->message, err->hint);
		error_free(err);
		return NULL;
	}
	if (err)
		return err;

	job_status_set_text(&status->progress, meter_name(meter) ?: job->places.wanted);
	status->gain = result.gain;
	status->cpu_gain = result.cpu_gain;
	status->gain_note = result.verdict == TRIAL_UNMEASURED ? describe_standstill(job)
							       : describe_caveats(job, meter);
	*out = result.verdict;
	return NULL;
}

struct error *accel_job_measure(struct accel_job *job)
{
	struct job_status *status = &job->status;
	job_status_set_text(&status->gain_note, why_nothing_is_counted(job));
	enum trial_verdict verdict = TRIAL_UNMEASURED;
	struct error *err = NULL;
	if (!status->gain_note)
		err = accel_job_enter(job, PHASE_MEASURING) ?: compare(job, &verdict);
	bool keeps = verdict == TRIAL_UNMEASURED || verdict == TRIAL_NOT_SLOWER;
	err = err ?: accel_job_switch_to(job, keeps ? &job->optimised : NULL);
	if (err)
		return err;
	status->outcome = keeps ? OUTCOME_APPLIED : OUTCOME_ROLLED_BACK;
	if (!keeps)
		job_status_set_text(&status->cause,
				    verdict == TRIAL_SLOWER
					    ? "the optimised code was slower"
					    : "the optimised code made no progress");
	return NULL;
}
