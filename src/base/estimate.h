/// A number that was measured with noise, and its 95 % interval.
#pragma once

#include <math.h>

#include "base/json_writer.h"

/// Where the data are too few for an interval, the bounds are infinite. With no data, the value is
/// NaN as well. JSON has null for both.
struct estimate {
	double value;
	double low;
	double high;
};

#define NO_ESTIMATE ((struct estimate){NAN, -INFINITY, INFINITY})

static inline struct estimate estimate_around(double value, double margin)
{
	return (struct estimate){value, value - margin, value + margin};
}

/// Half the interval's width.
static inline double estimate_margin(struct estimate estimate)
{
	return (estimate.high - estimate.low) / 2;
}

static inline bool estimate_holds(struct estimate estimate, double value)
{
	return estimate.low <= value && value <= estimate.high;
}

/// For a factor that is known exactly.
static inline struct estimate estimate_times(struct estimate estimate, double factor)
{
	double low = estimate.low * factor;
	double high = estimate.high * factor;
	return (struct estimate){estimate.value * factor, fmin(low, high), fmax(low, high)};
}

/// Writes {"value", "low", "high"}.
static inline void json_put_estimate(struct json_writer *json, const char *key,
				     struct estimate estimate)
{
	json_begin_object(json, key);
	json_put_number(json, "value", estimate.value);
	json_put_number(json, "low", estimate.low);
	json_put_number(json, "high", estimate.high);
	json_end_object(json);
}
