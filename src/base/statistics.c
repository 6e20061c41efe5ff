#include "base/statistics.h"

#include "base/vec.h"

void moments_add(struct moments *moments, double value)
{
	double step = value - moments->mean;
	moments->mean += step / (double)++moments->count;
	moments->squares += step * (value - moments->mean);
}

double moments_variance(const struct moments *moments)
{
	return moments->count < 2 ? INFINITY : moments->squares / (double)(moments->count - 1);
}

struct estimate moments_estimate(const struct moments *moments)
{
	if (moments->count == 0)
		return NO_ESTIMATE;
	double count = (double)moments->count;
	return estimate_around(moments->mean,
			       student_factor(count - 1) * sqrt(moments_variance(moments) / count));
}

double student_factor(double degrees_of_freedom)
{
	static const double for_few[] = {INFINITY, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
	if (!(degrees_of_freedom >= 1))
		return INFINITY;
	if (degrees_of_freedom < (int)ARRAY_LENGTH(for_few))
		return for_few[(size_t)degrees_of_freedom];

	// Fisher's expansion in powers of 1 / degrees.
	double z = NORMAL_95_PERCENT;
	double first = (pow(z, 3) + z) / 4;
	double second = (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / 96;
	double third = (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / 384;
	double inverse = 1 / degrees_of_freedom;
	return z + inverse * (first + inverse * (second + inverse * third));
}

struct estimate statistics_mean(const double *values, size_t count)
{
	struct moments moments = {0};
	for (size_t i = 0; i < count; i++)
		moments_add(&moments, values[i]);
	return moments_estimate(&moments);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

struct estimate statistics_trimmed_mean(double *values, size_t count, size_t trimmed)
{
	if (count <= 2 * trimmed)
		return NO_ESTIMATE;
	qsort(values, count, sizeof(*values), compare_numbers);
	struct moments kept = {0};
	struct moments clamped = {0};
	for (size_t i = 0; i < count; i++) {
		if (i >= trimmed && i < count - trimmed)
			moments_add(&kept, values[i]);
		moments_add(&clamped,
			    fmin(fmax(values[i], values[trimmed]), values[count - 1 - trimmed]));
	}
	if (kept.count < 2)
		return estimate_around(kept.mean, INFINITY);
	double degrees = (double)kept.count - 1;
	double error = sqrt(clamped.squares / degrees / (double)kept.count);
	return estimate_around(kept.mean, student_factor(degrees) * error);
}

double statistics_quantile(double *values, size_t count, double share)
{
	if (count == 0)
		return NAN;
	qsort(values, count, sizeof(*values), compare_numbers);
	double position = fmin(fmax(share, 0), 1) * (double)(count - 1);
	size_t below = (size_t)position;
	double beyond = position - (double)below;
	return beyond > 0 ? values[below] + beyond * (values[below + 1] - values[below])
			  : values[below];
}
