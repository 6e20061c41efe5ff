/// Shares out the readings of each thread's counters among the functions.
#pragma once

#include "profile/events.h"

enum {
	/// Readings of any further metric are ignored.
	MAX_SUMMED_COUNTERS = 16
};

struct counter_value {
	/// While the function was the innermost traced call.
	uint64_t self;
	/// While at least one of its calls was open.
	uint64_t total;
};

struct counter_sums {
	struct metric_id metric;
	/// The sum of all self values.
	uint64_t traced;
	/// By function id.
	VEC(struct counter_value) functions;
};

typedef VEC(struct counter_sums) counter_sums_list;

void counter_sums_list_release(counter_sums_list *list);

struct counters;

struct counters *counters_new(void);
/// It takes next to no time until a thread has had a reading.
void counters_add(struct counters *counters, const struct event_batch *batch);
/// Call it once. Calls that are still open end at their thread's last reading.
counter_sums_list counters_finish(struct counters *counters, size_t function_count);
void counters_free(struct counters *counters);
