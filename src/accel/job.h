/// One round of acceleration, from the checks to the verdict on the new code. Each step is written
/// to the status.
#pragma once

#include "accel/status.h"
#include "accel/vigil.h"

struct accel_job_options {
	/// 0 and NULL leave these two to the configuration.
	uint64_t period_ns;
	const char *progress;
	/// 0 measures nothing.
	uint64_t measure_ns;
};

struct accel_job;

/// Checks all that can be checked without touching the process, and sets the status to Running, or
/// to Failed. The caller holds both of the state's locks, and frees *out with accel_job_free().
MUST_CHECK struct error *accel_job_prepare(struct accel_state *state,
					   const struct accel_job_options *options,
					   const volatile sig_atomic_t *is_cancelled,
					   struct accel_job **out);
/// Ends with the status at Finished or Failed. A job that fails or is cancelled takes out whatever
/// it has put in.
void accel_job_run(struct accel_job *job);
void accel_job_free(struct accel_job *job);
DEFINE_RELEASE(accel_job, accel_job_free)
