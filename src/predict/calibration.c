#include "predict/calibration.h"

#include <math.h>

/// Smaller shares say nothing more, and their logarithms would rule the regression.
#define LEAST_SHARE 1e-8

const double calibration_levels[CALIBRATION_LEVEL_COUNT] = {
	0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.995, 0.9995, 1,
};

struct hot_terms hot_terms_of(double share, size_t rank, size_t function_count, bool is_by_size)
{
	return (struct hot_terms){{
		[HOT_TERM_CONSTANT] = 1,
		[HOT_TERM_LOG_SHARE] = (float)log(fmax(share, LEAST_SHARE)),
		[HOT_TERM_LOG_RANK] = logf((float)rank),
		[HOT_TERM_LOG_FUNCTIONS] = logf((float)function_count),
		[HOT_TERM_BY_SIZE] = is_by_size,
	}};
}

double hot_chance(const struct hot_terms *weights, const struct hot_terms *terms)
{
	double log_odds = 0;
	for (enum hot_term term = 0; term < HOT_TERM_COUNT; term++)
		log_odds += (double)weights->values[term] * terms->values[term];
	return 1 / (1 + exp(-log_odds));
}

struct coverage calibration_coverage(const struct calibration *calibration, double predicted_share)
{
	size_t above = 1;
	while (above + 1 < CALIBRATION_LEVEL_COUNT && calibration_levels[above] < predicted_share)
		above++;
	double step = calibration_levels[above] - calibration_levels[above - 1];
	double way = fmin((predicted_share - calibration_levels[above - 1]) / step, 1);
	struct coverage coverage;
	for (enum coverage_figure figure = 0; figure < COVERAGE_FIGURE_COUNT; figure++)
		coverage.figures[figure] =
			(float)((1 - way) * calibration->coverage[above - 1].figures[figure] +
				way * calibration->coverage[above].figures[figure]);
	return coverage;
}
