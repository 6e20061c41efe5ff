#include "learn/outcome.h"

#include <math.h>

#include "learn/subject.h"

static int compare_rows(const void *left, const void *right)
{
	return predicted_function_compare(*(const struct predicted_function *const *)left,
					  *(const struct predicted_function *const *)right);
}

outcome outcome_of(const struct subject *subject)
{
	const struct prediction *prediction = subject->program->rows;
	AUTO(vec_release) VEC(const struct predicted_function *) order = {0};
	VEC_FOREACH(function, &prediction->functions)
		VEC_PUSH(&order, function);
	VEC_SORT(&order, compare_rows);

	outcome rows = {0};
	for (size_t i = 0; i < order.count; i++) {
		const struct predicted_function *function = order.items[i];
		double time = subject->measured[function - prediction->functions.items].time;
		VEC_PUSH(&rows,
			 (struct outcome_row){
				 .predicted_share = function->share,
				 .measured_share = time / subject->total_time,
				 .terms = hot_terms_of(function->share, i + 1, order.count,
						       function->source == PREDICTED_BY_SIZE),
			 });
	}
	return rows;
}

static bool is_between(double value, double low, double high)
{
	// The ends are stored in single precision.
	const double rounding = 1e-6;
	return value >= low - rounding && value <= high + rounding;
}

struct calibration_check calibration_check_of(const struct calibration *calibration,
					      const outcome *rows)
{
	if (calibration->run_count == 0)
		return (struct calibration_check){0};
	double predicted = 0;
	double covered = 0;
	size_t selected_count = selection_rule_apply((struct selection_rule){0}, rows->count);
	for (size_t i = 0; i < selected_count; i++) {
		predicted += rows->items[i].predicted_share;
		covered += rows->items[i].measured_share;
	}
	struct coverage expected = calibration_coverage(calibration, predicted);
	const float *figures = expected.figures;
	struct calibration_check check = {
		.run_count = 1,
		.within_interval_count =
			is_between(covered, figures[COVERAGE_LOW], figures[COVERAGE_HIGH]),
		.within_quartiles_count = is_between(covered, figures[COVERAGE_LOWER_QUARTILE],
						     figures[COVERAGE_UPPER_QUARTILE]),
		.expected_sum = figures[COVERAGE_MEAN],
		.covered_sum = covered,
		.interval_width_sum = figures[COVERAGE_HIGH] - figures[COVERAGE_LOW],
	};
	VEC_FOREACH(row, rows) {
		double chance = hot_chance(&calibration->hot_weights, &row->terms);
		size_t index = (size_t)fmin(chance * CHANCE_RANGE_COUNT, CHANCE_RANGE_COUNT - 1);
		check.chances[index].function_count++;
		check.chances[index].chance_sum += chance;
		check.chances[index].hot_count += row->measured_share >= HOT_SHARE;
	}
	return check;
}

void calibration_check_add(struct calibration_check *sum, const struct calibration_check *check)
{
	sum->run_count += check->run_count;
	sum->within_interval_count += check->within_interval_count;
	sum->within_quartiles_count += check->within_quartiles_count;
	sum->expected_sum += check->expected_sum;
	sum->covered_sum += check->covered_sum;
	sum->interval_width_sum += check->interval_width_sum;
	for (size_t i = 0; i < CHANCE_RANGE_COUNT; i++) {
		sum->chances[i].function_count += check->chances[i].function_count;
		sum->chances[i].chance_sum += check->chances[i].chance_sum;
		sum->chances[i].hot_count += check->chances[i].hot_count;
	}
}
