/// Threads that empty perf's rings into memory, and do nothing else.
///
/// Among hundreds of runnable threads, each gets under 1 % of a CPU, and one that has used more
/// then waits for a long time. That is too little to decode a flood of records, but a few such
/// shares are enough to copy them.
#pragma once

#include "target/perf_group.h"

struct perf_pump;

/// From now on the pump alone waits for the rings of samples and of switches. It borrows the group.
MUST_CHECK struct error *perf_pump_start(struct perf_group *group, struct perf_pump **out);
/// Records that have been moved but not read are dropped.
void perf_pump_stop(struct perf_pump *pump);
DEFINE_RELEASE(perf_pump, perf_pump_stop)
