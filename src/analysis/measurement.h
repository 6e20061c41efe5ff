/// One metric of a profile of any kind, by function.
#pragma once

#include "analysis/cost_set.h"
#include "analysis/summary.h"

/// All that was read of a profile.
struct profile_sums {
	const struct profile *profile;
	const weight_list *weights;
	/// NULL unless it is a trace.
	const struct summary *summary;
	const struct cost_set *costs;
};

struct function_measure {
	uint64_t self;
	uint64_t total;
	uint64_t calls;
	bool has_calls;
	/// False in a trace for a function that was not traced, or only for a part of the run.
	bool is_whole;
};

struct measurement {
	uint64_t total;
	/// What one sample stands for, on average; 0 if the metric is not sampled.
	double sample_value;
	/// By function. The owner frees it.
	struct function_measure *functions;
};

struct measurement measurement_take(const struct profile_sums *sums, struct metric_id metric);
void measurement_release(struct measurement *measurement);
