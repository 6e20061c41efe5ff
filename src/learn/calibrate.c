#include "learn/calibrate.h"

#include <math.h>

enum {
	MAX_NEWTON_STEPS = 50,
	/// For the check, the groups are dealt into this many parts.
	CHECK_PARTS = 10,
};

/// Pulls the regression's weights towards 0, which keeps them finite on a handful of programs.
static const double RIDGE = 0.1;
static const double SETTLED_STEP = 1e-4;

/// A symmetric, positive definite system, with the right-hand side as the last column.
typedef double linear_system[HOT_TERM_COUNT][HOT_TERM_COUNT + 1];

/// By Gauss-Jordan elimination. Leaves the solution in the last column.
static void solve(linear_system system)
{
	for (size_t pivot = 0; pivot < HOT_TERM_COUNT; pivot++) {
		double divisor = system[pivot][pivot];
		for (size_t column = 0; column <= HOT_TERM_COUNT; column++)
			system[pivot][column] /= divisor;
		for (size_t row = 0; row < HOT_TERM_COUNT; row++) {
			double factor = row == pivot ? 0 : system[row][pivot];
			for (size_t column = 0; column <= HOT_TERM_COUNT; column++)
				system[row][column] -= factor * system[pivot][column];
		}
	}
}

/// Adds a function's part of the curvature and the slope of the log-likelihood.
static void add_function(linear_system system, const struct hot_terms *weights,
			 const struct outcome_row *function)
{
	const float *terms = function->terms.values;
	double chance = hot_chance(weights, &function->terms);
	double is_hot = function->measured_share >= HOT_SHARE;
	for (size_t row = 0; row < HOT_TERM_COUNT; row++) {
		for (size_t column = 0; column < HOT_TERM_COUNT; column++)
			system[row][column] += chance * (1 - chance) * terms[row] * terms[column];
		system[row][HOT_TERM_COUNT] += (is_hot - chance) * terms[row];
	}
}

/// Logistic regression by Newton's method.
static struct hot_terms fit_hot_weights(const struct calibration_run *runs, size_t count)
{
	struct hot_terms weights = {0};
	double longest_move = INFINITY;
	for (int step = 0; step < MAX_NEWTON_STEPS && longest_move > SETTLED_STEP; step++) {
		linear_system system = {0};
		for (size_t term = 0; term < HOT_TERM_COUNT; term++) {
			system[term][term] = RIDGE;
			system[term][HOT_TERM_COUNT] = -RIDGE * weights.values[term];
		}
		for (size_t run = 0; run < count; run++)
			VEC_FOREACH(function, &runs[run].rows)
				add_function(system, &weights, function);
		solve(system);

		longest_move = 0;
		for (size_t term = 0; term < HOT_TERM_COUNT; term++)
			longest_move = fmax(longest_move, fabs(system[term][HOT_TERM_COUNT]));
		// A whole step from far away can overshoot.
		for (size_t term = 0; term < HOT_TERM_COUNT; term++)
			weights.values[term] +=
				(float)(system[term][HOT_TERM_COUNT] / fmax(longest_move, 1));
	}
	return weights;
}

/// The measured share of the top functions whose predicted shares add up to `level`. The last of
/// them counts in part.
static double covered_at(const outcome *rows, double level)
{
	double predicted = 0;
	double covered = 0;
	VEC_FOREACH(row, rows) {
		if (level < 1 && predicted + row->predicted_share > level) {
			covered += row->measured_share * (level - predicted) / row->predicted_share;
			break;
		}
		predicted += row->predicted_share;
		covered += row->measured_share;
	}
	return fmin(covered, 1);
}

static int compare_shares(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/// One more run is as likely to fall into any of the count + 1 gaps that the sorted shares leave
/// between 0 and 1. So with few runs, the outer quantiles move towards those two ends.
static float quantile(const double *sorted, size_t count, double fraction)
{
	double place = fraction * (double)(count + 1);
	size_t gap = (size_t)place;
	double below = gap == 0 ? 0 : sorted[gap - 1];
	double above = gap == count ? 1 : sorted[gap];
	return (float)(below + (place - (double)gap) * (above - below));
}

static struct coverage fit_coverage(const struct calibration_run *runs, size_t count, double level)
{
	AUTO(vec_release) VEC(double) shares = {0};
	double sum = 0;
	for (size_t run = 0; run < count; run++) {
		VEC_PUSH(&shares, covered_at(&runs[run].rows, level));
		sum += VEC_LAST(&shares);
	}
	VEC_SORT(&shares, compare_shares);
	return (struct coverage){{
		[COVERAGE_MEAN] = (float)(sum / (double)count),
		[COVERAGE_LOW] = quantile(shares.items, count, 0.025),
		[COVERAGE_HIGH] = quantile(shares.items, count, 0.975),
		[COVERAGE_LOWER_QUARTILE] = quantile(shares.items, count, 0.25),
		[COVERAGE_UPPER_QUARTILE] = quantile(shares.items, count, 0.75),
	}};
}

struct calibration calibration_fit(const struct calibration_run *runs, size_t count)
{
	if (count == 0)
		return (struct calibration){0};
	struct calibration calibration = {
		.run_count = count,
		.hot_weights = fit_hot_weights(runs, count),
		.least = runs[0].traits,
		.most = runs[0].traits,
	};
	for (size_t level = 0; level < CALIBRATION_LEVEL_COUNT; level++)
		calibration.coverage[level] = fit_coverage(runs, count, calibration_levels[level]);
	for (size_t run = 0; run < count; run++)
		for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
			float value = runs[run].traits.values[trait];
			calibration.least.values[trait] =
				fminf(calibration.least.values[trait], value);
			calibration.most.values[trait] =
				fmaxf(calibration.most.values[trait], value);
		}
	return calibration;
}

/// `runs` and `parts` have an item for each of the corpus's programs.
static void check_part(struct corpus *corpus, const struct calibration_run *runs,
		       const unsigned *parts, unsigned part)
{
	AUTO(vec_release) VEC(struct calibration_run) others = {0};
	for (size_t i = 0; i < corpus->programs.count; i++)
		if (parts[i] != part)
			VEC_PUSH(&others, runs[i]);
	struct calibration calibration = calibration_fit(others.items, others.count);
	for (size_t i = 0; i < corpus->programs.count; i++)
		if (parts[i] == part)
			corpus->programs.items[i].score.calibration =
				calibration_check_of(&calibration, &runs[i].rows);
}

struct calibration corpus_calibrate(struct corpus *corpus)
{
	size_t count = corpus->programs.count;
	AUTO(memory_release) struct calibration_run *runs = memory_new(count, sizeof(*runs));
	AUTO(memory_release) unsigned *parts = memory_new(count, sizeof(*parts));
	AUTO(string_table_release) struct string_table groups = {0};
	for (size_t i = 0; i < count; i++) {
		const struct corpus_program *program = &corpus->programs.items[i];
		runs[i] = (struct calibration_run){outcome_of(program->subject),
						   program->subject->program->rows->traits};
		parts[i] = string_table_intern(&groups, program->entry->group) % CHECK_PARTS;
	}
	for (unsigned part = 0; part < CHECK_PARTS; part++)
		check_part(corpus, runs, parts, part);

	struct calibration calibration = calibration_fit(runs, count);
	for (size_t i = 0; i < count; i++)
		vec_release(&runs[i].rows);
	return calibration;
}
