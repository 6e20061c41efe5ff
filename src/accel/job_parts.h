/// What the files of a job share.
#pragma once

#include "accel/config.h"
#include "accel/eligibility.h"
#include "accel/job.h"
#include "accel/live.h"
#include "accel/progress_places.h"

struct accel_job {
	struct accel_state *state;
	struct accel_job_options options;
	struct vigil vigil;
	struct accel_config config;
	struct eligibility eligibility;
	struct progress_places places;
	struct job_status status;

	struct live_program *program;
	/// The image that calls go to, if this job has seen to that.
	const struct code_image *current;
	/// It has begun to change where calls go.
	bool has_touched;
	struct code_image instrumented;
	struct code_image optimised;
	/// If that has gates: its views that lead to the old code, and to the new.
	struct code_image gated[2];
	char *profile_path;
};

/// Whether the process was started from a BINARY.inst.
static inline bool accel_job_runs_instrumented_binary(const struct accel_job *job)
{
	return job->eligibility.origin_path != NULL;
}

/// Whether the progress is a function whose calls the optimised image may be able to count.
static inline bool accel_job_may_use_gates(const struct accel_job *job)
{
	return job->places.are_functions_in_executable && !accel_job_runs_instrumented_binary(job);
}

/// Fails if the job cannot go on.
MUST_CHECK struct error *accel_job_enter(struct accel_job *job, enum job_phase phase);
/// Has calls go to one of the job's images, or with NULL to the code that the process came with.
MUST_CHECK struct error *accel_job_switch_to(struct accel_job *job, const struct code_image *image);
void accel_job_note_pauses(struct accel_job *job, const struct live_report *report);

/// Lets the instrumented code count for the period, takes it out, and writes the profile.
MUST_CHECK struct error *accel_job_collect(struct accel_job *job);
/// Compares the two codes, and leaves the better one in place. The optimised code is running.
MUST_CHECK struct error *accel_job_measure(struct accel_job *job);
