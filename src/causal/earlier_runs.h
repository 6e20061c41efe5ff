/// Takes up the runs that a profile already has, if they measured the same thing.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "causal/causal.h"

/// Fills *runs, which is zeroed, with the output's runs or with none, and describes the new run in
/// it. Of earlier facts only those that add up are kept.
void earlier_runs_take_up(const struct causal_options *options, struct causal_runs *runs);
