/// Calibration, on made-up runs whose chances are known.
#include <math.h>

#include "learn/calibrate.h"
#include "support.h"

enum {
	FUNCTION_COUNT = 50,
	RUN_COUNT = 1000,
};

static double true_chance(double share)
{
	return 1 / (1 + exp(-(3 + log(share))));
}

/// Shares fall geometrically, faster in some runs than in others, and each function is hot by its
/// true chance.
static outcome make_run(unsigned short *seed)
{
	double ratio = 0.7 + 0.2 * erand48(seed);
	outcome rows = {0};
	double total = 0;
	for (size_t i = 0; i < FUNCTION_COUNT; i++) {
		double share =
			pow(ratio, (double)i) * (1 - ratio) / (1 - pow(ratio, FUNCTION_COUNT));
		double time = erand48(seed) < true_chance(share) ? 1 + erand48(seed) : 0;
		total += time;
		VEC_PUSH(&rows,
			 (struct outcome_row){share, time,
					      hot_terms_of(share, i + 1, FUNCTION_COUNT, false)});
	}
	VEC_FOREACH(row, &rows)
		row->measured_share /= fmax(total, 1);
	return rows;
}

static struct calibration fit(size_t count, unsigned short *seed)
{
	AUTO(vec_release) VEC(struct calibration_run) runs = {0};
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&runs, (struct calibration_run){.rows = make_run(seed)});
	struct calibration calibration = calibration_fit(runs.items, runs.count);
	VEC_FOREACH(run, &runs)
		vec_release(&run->rows);
	return calibration;
}

/// To four standard errors, of the fit and of the check together.
static void assert_share(size_t count, size_t total, double expected)
{
	double error = sqrt(2 * expected * (1 - expected) / (double)total);
	assert_float_equal((double)count / (double)total, expected, 4 * error);
}

static void intervals_and_chances_hold_on_fresh_runs(void **state)
{
	(void)state;
	unsigned short seed[3] = {1, 2, 3};
	struct calibration calibration = fit(RUN_COUNT, seed);
	struct calibration_check sum = {0};
	for (size_t i = 0; i < RUN_COUNT; i++) {
		AUTO(vec_release) outcome rows = make_run(seed);
		struct calibration_check check = calibration_check_of(&calibration, &rows);
		calibration_check_add(&sum, &check);
	}
	assert_share(sum.within_interval_count, RUN_COUNT, 0.95);
	assert_share(sum.within_quartiles_count, RUN_COUNT, 0.5);
	for (size_t i = 0; i < CHANCE_RANGE_COUNT; i++) {
		struct chance_range range = sum.chances[i];
		assert_share(range.hot_count, range.function_count,
			     range.chance_sum / (double)range.function_count);
	}
	struct hot_terms terms = hot_terms_of(0.05, 7, FUNCTION_COUNT, false);
	assert_float_equal(hot_chance(&calibration.hot_weights, &terms), true_chance(0.05), 0.03);
}

static void a_few_runs_promise_little(void **state)
{
	(void)state;
	unsigned short seed[3] = {4, 5, 6};
	struct calibration calibration = fit(3, seed);
	struct coverage coverage = calibration_coverage(&calibration, 0.6);
	assert_true(coverage.figures[COVERAGE_LOW] < 0.1);
	assert_true(coverage.figures[COVERAGE_HIGH] > 0.9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_and_chances_hold_on_fresh_runs),
		cmocka_unit_test(a_few_runs_promise_little),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
