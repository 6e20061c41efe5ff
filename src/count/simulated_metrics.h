/// The metrics that the simulators add to a profile. Each is a weighted sum of events.
#pragma once

#include "count/simulation.h"
#include "profile/costs.h"

/// Adds those that the options call for, after `instructions`.
void simulated_metrics_define(const struct simulation_options *options, struct profile *profile);

/// Appends a cost like `place` for each of these metrics that is not 0.
void simulated_metrics_add_costs(const struct simulation_options *options, struct cost place,
				 uint64_t instructions, const struct event_counts *events,
				 cost_list *out);
