/// The busy and the blocked lines of causal runs, as stacks of one frame.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "analysis/stack_set.h"

/// Fills a zeroed set with the runs' functions and frames under the same ids, and with the metrics
/// cpu-time and off-cpu-time.
void causal_runs_stacks(const struct causal_runs *runs, struct stack_set *out);
