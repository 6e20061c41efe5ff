/// What switching cost a run of `hotseat sched`, and how a profile holds it.
#pragma once

#include "base/estimate.h"
#include "profile/profile.h"

/// The part of METRIC_CPU_TIME that went into warming caches, in the loops where that is certain.
#define METRIC_COLD_TIME "cold-cache-time"

enum switch_kind {
	/// A thread that could go on is preempted, or yields.
	SWITCH_PREEMPTED,
	/// A thread blocks, and another of the program's takes the CPU.
	SWITCH_BLOCKED,
	/// A thread blocks, and leaves the CPU idle or to another program.
	SWITCH_TO_IDLE,
	SWITCH_KIND_COUNT,
};

/// How a loop's speed was read.
enum speed_method {
	SPEED_BY_MIX,
	SPEED_BY_COUNTER,
	SPEED_BY_WORK,
	SPEED_METHOD_COUNT,
};

enum indirect_method {
	/// There were no samples.
	INDIRECT_UNKNOWN,
	INDIRECT_BY_WARMUP,
	INDIRECT_BY_SIMULATION,
	INDIRECT_METHOD_COUNT,
};

struct switch_cost {
	double switches;
	/// As calibrated.
	struct estimate each_ns;
};

/// Times are in core-seconds.
struct sched_costs {
	/// The program's, less `overhead_s`. Shares are of this.
	double cpu_s;
	struct estimate direct_s;
	struct estimate indirect_s;
	struct estimate total_s;
	/// What watching added to the program's CPU time.
	struct estimate overhead_s;

	struct switch_cost kinds[SWITCH_KIND_COUNT];
	/// How many threads took turns in the calibration.
	double calibration_threads;
	bool was_calibrated_busy;
	/// The program's time outside its own code, less the overhead that lies there.
	double kernel_s;
	/// By what the calibrated costs were multiplied to agree with that.
	double kernel_factor;

	enum indirect_method method;
	/// The indirect cost may be far more, up to the end of its interval.
	bool is_lower_bound;
	/// What was lost in the loops that each method was used for.
	double by_speed_method_s[SPEED_METHOD_COUNT];
	/// The part of the indirect cost that the kernel's switching code pays.
	double cold_kernel_s;
	double work_samples;
	/// Time in loops that were never seen warm, and in code with too few samples to tell.
	double never_warm_s;
	double not_compared_s;
};

/// Sets `total_s` from its parts, whose errors are taken to be independent.
void sched_costs_add_up(struct sched_costs *costs);

void sched_costs_store(const struct sched_costs *costs, struct profile *profile);
/// Returns false if the profile has no such facts.
bool sched_costs_load(const struct profile *profile, struct sched_costs *out);
