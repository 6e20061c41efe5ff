/// The mix over many loops at once. A thread that is preempted stops anywhere, so it runs the same
/// code at every age, and all instructions that do not wait are one clock. That finds the misses of
/// small, branchy loops, which have no clock of their own.
#pragma once

#include "sched/sample_groups.h"

/// No result unless the samples show that the same code ran at every age. `loops` are the same
/// samples, divided.
struct warmup_loss warmup_even_loss(struct sample_span all, const sample_groups *loops);

/// Sets each loop's part in that loss, in any unit, which is 0 where it may be noise.
void warmup_even_parts(struct sample_span all, const sample_groups *loops, double *out);
