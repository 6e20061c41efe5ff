/// What a model's shares have meant in runs of programs that it was not trained on.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "predict/traits.h"

/// What is known of the share of the time that a selection covers.
enum coverage_figure {
	COVERAGE_MEAN,
	/// The ends of a 95 % interval.
	COVERAGE_LOW,
	COVERAGE_HIGH,
	/// The ends of a 50 % interval.
	COVERAGE_LOWER_QUARTILE,
	COVERAGE_UPPER_QUARTILE,
	COVERAGE_FIGURE_COUNT,
};

struct coverage {
	float figures[COVERAGE_FIGURE_COUNT];
};

/// The terms of the logistic regression that gives a function's chance of being hot.
enum hot_term {
	HOT_TERM_CONSTANT,
	HOT_TERM_LOG_SHARE,
	HOT_TERM_LOG_RANK,
	HOT_TERM_LOG_FUNCTIONS,
	HOT_TERM_BY_SIZE,
	HOT_TERM_COUNT,
};

struct hot_terms {
	float values[HOT_TERM_COUNT];
};

enum {
	CALIBRATION_LEVEL_COUNT = 17
};

/// Predicted shares, rising from 0 to 1.
extern const double calibration_levels[CALIBRATION_LEVEL_COUNT];

struct calibration {
	/// How many runs it rests on; 0 if the model is not calibrated.
	uint32_t run_count;
	struct hot_terms hot_weights;
	/// Of the top functions whose predicted shares add up to each level.
	struct coverage coverage[CALIBRATION_LEVEL_COUNT];
	/// The range of the training programs.
	struct traits least;
	struct traits most;
};

/// `rank` counts from 1.
struct hot_terms hot_terms_of(double share, size_t rank, size_t function_count, bool is_by_size);
double hot_chance(const struct hot_terms *weights, const struct hot_terms *terms);

/// Of the top functions whose predicted shares add up to `predicted_share`.
struct coverage calibration_coverage(const struct calibration *calibration, double predicted_share);
