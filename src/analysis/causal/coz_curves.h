/// The curves of a profile that Coz made. The gains are those of its viewer: each against the
/// line's own experiments without a speed-up. The intervals, which Coz lacks, come from how much
/// repeated experiments differ.
#pragma once

#include "analysis/causal/curves.h"

/// What curves_compute() gives for such a profile.
struct curves coz_curves_compute(const struct profile *profile);
