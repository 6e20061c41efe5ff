/// Keeps the order between events on different clocks, and steps clocks forward until it holds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct clock_step {
	/// From this time on, which is before any step, the clock is `total_ns` further.
	double from_ns;
	double total_ns;
};

/// From one clock's times to the job's: a line, and then steps.
struct clock_map {
	double offset_ns;
	double rate;
	/// Both members rise.
	VEC(struct clock_step) steps;
};

/// The sum of the steps up to that time.
double clock_map_stepped_ns(const struct clock_map *map, double time_ns);

static inline double clock_map_time(const struct clock_map *map, double time_ns)
{
	double line_ns = map->offset_ns + map->rate * time_ns;
	return LIKELY(map->steps.count == 0) ? line_ns
					     : line_ns + clock_map_stepped_ns(map, time_ns);
}

/// Part of an operation, in which no effect comes before any cause.
struct ordered_event {
	double time_ns;
	uint32_t clock;
	bool is_cause;
	/// Set by clock_order_add().
	bool ends_operation;
};

struct clock_order;

struct clock_order *clock_order_new(void);
void clock_order_free(struct clock_order *order);
/// Adds one operation. A failure to write the temporary file is kept for the next function.
void clock_order_add(struct clock_order *order, const struct ordered_event *events, size_t count);
/// Adds steps to the maps. If operations contradict each other, so that no steps would do, it adds
/// none, and counts the operations that are out of order.
MUST_CHECK struct error *clock_order_enforce(struct clock_order *order, struct clock_map *maps,
					     size_t map_count, uint64_t *unordered_count);
