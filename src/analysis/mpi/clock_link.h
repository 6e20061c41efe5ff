/// What the events between two clocks say about their difference, in constant memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	LINK_POINTS = 32
};

/// A time of the second clock, and what to add to it to get the first clock's.
struct clock_point {
	double time_ns;
	double difference_ns;
};

struct clock_points {
	uint32_t count;
	struct clock_point items[LINK_POINTS];
};

/// A zeroed link knows nothing.
struct clock_link {
	/// The difference was at least this. Only the corners of the upper hull matter.
	struct clock_points floors;
	/// The same for its negative.
	struct clock_points ceilings;
	/// The difference was about this: one in 2^hint_thinning of the `hint_count` that came.
	struct clock_points hints;
	uint32_t hint_thinning;
	uint64_t hint_count;
};

/// The first clock reads `offset_ns + (1 + drift) * t` when the second reads t.
struct clock_line {
	double offset_ns;
	double drift;
	/// How far the line may be from the truth between the first event and the last.
	/// INFINITY unless there were events in both directions.
	double uncertainty_ns;
};

/// One event, on the first clock, came before another on the second, or else after it.
void clock_link_add_order(struct clock_link *link, double first_ns, double second_ns,
			  bool first_is_earlier);
/// Two events came at about the same moment, as the ends of one barrier do.
void clock_link_add_hint(struct clock_link *link, double first_ns, double second_ns);

/// Of the lines that keep the order, returns the nearest to the hints, or without any, to a steady
/// difference of `guess_ns`. If no line keeps it, returns the one that breaks it least.
struct clock_line clock_link_fit(const struct clock_link *link, double guess_ns);
