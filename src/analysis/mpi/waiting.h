/// Replays a job to add up its waiting: where it happened, and what caused it.
#pragma once

#include "analysis/mpi/job_samples.h"

/// Fills in all that follows `has_calls`, and the ranks' waiting and messages.
MUST_CHECK struct error *waiting_analyse(struct job *job, const struct job_samples *samples,
					 struct parallel_summary *parallel);

/// By falling waiting, then by falling excess.
void causes_sort(cause_list *causes);
