/// Means, medians and 95 % intervals of independent measurements.
#pragma once

#include "base/estimate.h"

/// How many standard deviations to each side hold 95 % of a normal distribution.
#define NORMAL_95_PERCENT 1.959964

/// The mean and spread of the values so far. A zeroed one has none.
struct moments {
	size_t count;
	double mean;
	/// The sum of the squared distances from the mean.
	double squares;
};

void moments_add(struct moments *moments, double value);
/// The unbiased variance of one value. Infinite for fewer than two.
double moments_variance(const struct moments *moments);
/// The mean, with Student's interval.
struct estimate moments_estimate(const struct moments *moments);

/// How many standard errors a 95 % interval reaches to each side. Infinite below one degree.
double student_factor(double degrees_of_freedom);

/// The mean, with Student's interval.
struct estimate statistics_mean(const double *values, size_t count);
/// The mean without the `trimmed` lowest and highest values, with Tukey's interval. Sorts them.
struct estimate statistics_trimmed_mean(double *values, size_t count, size_t trimmed);
/// The value below which `share` of them lie, interpolated. Sorts them. NaN if there are none.
double statistics_quantile(double *values, size_t count, double share);
