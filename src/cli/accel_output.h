/// What `hotseat accel` prints on standard output. Each returns the exit status of printing.
#pragma once

#include "accel/eligibility.h"
#include "accel/status.h"

int accel_output_check(const struct eligibility *eligibility, bool json);
/// The newest job first. In JSON, that one is at the top of the document.
int accel_output_statuses(const struct job_status *statuses, size_t count, bool json);
