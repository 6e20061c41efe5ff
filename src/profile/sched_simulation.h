/// What `hotseat sched --simulate` found, and how a profile holds it.
#pragma once

#include "base/estimate.h"
#include "profile/profile.h"

/// Of a function: its part of the simulated cost. Only the dearest have it.
#define FACT_SIMULATED_COLD_NS "simulated_cold_ns"

struct sched_simulation {
	/// For the watched run, in core-seconds.
	struct estimate indirect_s;
	/// Of the simulated run.
	uint64_t instructions;
	uint64_t switches;
	/// What that run's cost was multiplied by, for the watched run's number of switches.
	double scale;
	/// The model gave more than the watched run had time for, and was cut down to that.
	bool is_capped;
};

void sched_simulation_store(const struct sched_simulation *simulation, struct profile *profile);
/// Returns false if the profile has no such facts.
bool sched_simulation_load(const struct profile *profile, struct sched_simulation *out);
