/// The background process that runs a job, and the ways to end what it did.
#pragma once

#include "accel/job.h"
#include "accel/live.h"

/// Starts a worker in a session of its own, and returns once it has checked the process. The worker
/// holds none of our descriptors, and exits as soon as its job is over.
MUST_CHECK struct error *worker_start(const struct accel_state *state,
				      const struct accel_job_options *options);
/// Asks the worker, if there is one, to take out its code and exit.
void worker_cancel(struct accel_state *state);
/// Ends any worker, and restores the original code. *out_was_changed says whether either was
/// needed.
MUST_CHECK struct error *worker_stop(struct accel_state *state, struct live_report *out_report,
				     bool *out_was_changed);
