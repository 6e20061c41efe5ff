/// Turns a run's counts, a calibration and the loops' losses into core-seconds.
#pragma once

#include "profile/sched_run.h"
#include "sched/calibration.h"
#include "sched/indirect.h"

/// About how many threads took turns: those that switched often enough to matter.
uint64_t pricing_thread_count(const struct sched_run *run);

/// The program's own time that one sample stands for, in the whole of the run.
double pricing_sample_s(const struct sched_run *run, const struct calibration *calibration,
			uint64_t period_ns);

/// `loss` is from the run's point samples, which were `period_ns` apart.
struct sched_costs pricing_find_costs(const struct sched_run *run,
				      const struct calibration *calibration,
				      const struct indirect_loss *loss, uint64_t period_ns);
