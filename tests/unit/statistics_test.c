#include "support.h"

#include "base/statistics.h"

static void student_factors_match_the_tables(void **state)
{
	(void)state;
	const double table[][2] = {{1, 12.706}, {4, 2.776},  {5, 2.571},
				   {9, 2.262},	{30, 2.042}, {1e6, 1.960}};
	for (size_t i = 0; i < ARRAY_LENGTH(table); i++)
		assert_float_equal(student_factor(table[i][0]), table[i][1], 0.002);
	assert_true(isinf(student_factor(0)));
}

static void mean_has_students_interval(void **state)
{
	(void)state;
	const double values[] = {2, 4, 4, 4, 5, 5, 7, 9};
	struct estimate mean = statistics_mean(values, ARRAY_LENGTH(values));
	assert_float_equal(mean.value, 5, 1e-6);
	assert_float_equal(estimate_margin(mean), 1.7875, 0.001);
	assert_true(isinf(statistics_mean(values, 1).high));
	assert_true(isnan(statistics_mean(values, 0).value));
}

static void quantiles_are_interpolated(void **state)
{
	(void)state;
	double values[] = {7, 1, 3, 5};
	assert_float_equal(statistics_quantile(values, 4, 0.5), 4, 1e-6);
	assert_float_equal(statistics_quantile(values, 4, 0), 1, 1e-6);
	assert_float_equal(statistics_quantile(values, 4, 1), 7, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(student_factors_match_the_tables),
		cmocka_unit_test(mean_has_students_interval),
		cmocka_unit_test(quantiles_are_interpolated),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
