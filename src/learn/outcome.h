/// A prediction beside what was then measured: the matter that calibration is made of and tested
/// by.
#pragma once

#include "predict/predict.h"

struct subject;

struct outcome_row {
	double predicted_share;
	double measured_share;
	struct hot_terms terms;
};

/// In the prediction's order.
typedef VEC(struct outcome_row) outcome;

/// From the shares that the subject's rows have now. Guard the result with vec_release().
outcome outcome_of(const struct subject *subject);

enum {
	/// Chances are checked in this many ranges of equal width.
	CHANCE_RANGE_COUNT = 5
};

struct chance_range {
	size_t function_count;
	double chance_sum;
	size_t hot_count;
};

/// Whether what a calibration said came true. Coverage is that of the top 10 %. A zeroed one is
/// empty.
struct calibration_check {
	size_t run_count;
	size_t within_interval_count;
	size_t within_quartiles_count;
	/// Sums over the runs.
	double expected_sum;
	double covered_sum;
	double interval_width_sum;
	struct chance_range chances[CHANCE_RANGE_COUNT];
};

/// Empty if the calibration is.
struct calibration_check calibration_check_of(const struct calibration *calibration,
					      const outcome *rows);
void calibration_check_add(struct calibration_check *sum, const struct calibration_check *check);
