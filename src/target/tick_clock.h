/// The clock that code inside the program reads, and its conversion to nanoseconds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"

enum {
	TICK_SCALE_BITS = 56
};

struct tick_clock {
	/// Ticks are those of rdtsc; otherwise nanoseconds of CLOCK_MONOTONIC.
	bool uses_tsc;
	uint64_t origin_ticks;
	/// Nanoseconds a tick, with TICK_SCALE_BITS bits after the point.
	uint64_t scale;
	/// When the calibration began.
	uint64_t calibration_ns;
};

/// True if the kernel trusts the time-stamp counter to run steadily, and alike on all processors.
bool tick_clock_tsc_is_reliable(void);

/// Starts a calibration. The longer it runs beside other work, the less the next step has to wait.
struct tick_clock tick_clock_begin(bool use_tsc);
/// Ends the calibration, after a few milliseconds at least, and makes this moment time 0.
void tick_clock_start(struct tick_clock *clock);

/// Sets the facts by which the times of a started clock can be set beside those of other traces.
void tick_clock_describe(const struct tick_clock *clock, struct profile *profile);

uint64_t tick_clock_read(const struct tick_clock *clock);
/// Measures what one reading costs a traced program.
double tick_clock_reading_ns(const struct tick_clock *clock);

static inline uint64_t tick_clock_duration_ns(const struct tick_clock *clock, uint64_t ticks)
{
	// Shifting first leaves just the upper half of a product, and room for months of ticks.
	return (uint64_t)((unsigned __int128)(ticks << (64 - TICK_SCALE_BITS)) * clock->scale >>
			  64);
}

/// Nanoseconds since the start.
static inline uint64_t tick_clock_time_ns(const struct tick_clock *clock, uint64_t ticks)
{
	return ticks > clock->origin_ticks
		       ? tick_clock_duration_ns(clock, ticks - clock->origin_ticks)
		       : 0;
}

static inline uint64_t tick_clock_now_ns(const struct tick_clock *clock)
{
	return tick_clock_time_ns(clock, tick_clock_read(clock));
}
