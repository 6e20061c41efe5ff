#include "support.h"

#include "trace/budget.h"

#define SECOND_NS 1e9
#define CALL_NS 50.0

/// A function that has had `share` of one second, in calls of `mean_ns`.
static struct spender spender_of(uint32_t id, double share, double mean_ns)
{
	double calls = share * SECOND_NS / mean_ns;
	return (struct spender){.function = {id},
				.is_hot = true,
				.calls = (uint64_t)calls,
				.self_ns = share * SECOND_NS,
				.inclusive_ns = share * SECOND_NS,
				.wall_ns = share * SECOND_NS,
				.rate = calls / SECOND_NS};
}

/// Returns a bit for each function that is dropped.
static uint32_t judge(struct spender *spenders, size_t count, double upkeep_share)
{
	struct budget budget = {.share = 0.03,
				.call_ns = CALL_NS,
				.program_ns = SECOND_NS,
				.upkeep_ns = upkeep_share * SECOND_NS};
	for (size_t i = 0; i < count; i++)
		budget.spent_ns += CALL_NS * (double)spenders[i].calls;
	budget_judge(&budget, &(spender_list){.items = spenders, .count = count});
	uint32_t dropped = 0;
	for (size_t i = 0; i < count; i++)
		dropped |= (uint32_t)spenders[i].is_dropped << spenders[i].function.index;
	return dropped;
}

static void what_fits_is_kept_until_upkeep_takes_its_room(void **state)
{
	(void)state;
	struct spender spenders[] = {spender_of(0, 0.2, 1000)};
	assert_int_equal(judge(spenders, 1, 0.01), 0);
	assert_int_equal(judge(spenders, 1, 0.02), 1);
}

static void the_busiest_go_first_and_no_more_than_need_be(void **state)
{
	(void)state;
	struct spender spenders[] = {spender_of(0, 0.2, 1000), spender_of(1, 0.2, 20),
				     spender_of(2, 0.01, 100), spender_of(3, 0.2, 400)};
	assert_int_equal(judge(spenders, ARRAY_LENGTH(spenders), 0), 1 << 1 | 1 << 3);
}

static void long_calls_are_kept_even_if_the_budget_is_spent(void **state)
{
	(void)state;
	struct spender spenders[] = {spender_of(0, 0.9, 10000), spender_of(1, 0.1, 20)};
	assert_int_equal(judge(spenders, ARRAY_LENGTH(spenders), 0.5), 1 << 1);
}

static void a_deep_chain_of_long_calls_is_thinned(void **state)
{
	(void)state;
	struct spender spenders[20];
	for (uint32_t i = 0; i < ARRAY_LENGTH(spenders); i++) {
		spenders[i] = spender_of(i, 1, 12000);
		spenders[i].self_ns /= 20;
	}
	// Each costs 0.42 %, and together they may cost 1.5 %.
	assert_int_equal(__builtin_popcount(judge(spenders, ARRAY_LENGTH(spenders), 0)), 17);
}

static void long_calls_leave_less_room_for_others(void **state)
{
	(void)state;
	struct spender spenders[] = {spender_of(0, 0.25, 1000), spender_of(1, 0.75, 4000)};
	assert_int_equal(judge(spenders, 1, 0.01), 0);
	assert_int_equal(judge(spenders, 2, 0.01), 1 << 0);
}

static void a_function_on_trial_with_tiny_calls_gets_no_credit(void **state)
{
	(void)state;
	struct spender spenders[] = {spender_of(0, 0.0001, 20), spender_of(1, 0.0001, 20)};
	spenders[1].is_on_trial = true;
	assert_int_equal(judge(spenders, ARRAY_LENGTH(spenders), 0), 1 << 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_fits_is_kept_until_upkeep_takes_its_room),
		cmocka_unit_test(the_busiest_go_first_and_no_more_than_need_be),
		cmocka_unit_test(long_calls_are_kept_even_if_the_budget_is_spent),
		cmocka_unit_test(a_deep_chain_of_long_calls_is_thinned),
		cmocka_unit_test(long_calls_leave_less_room_for_others),
		cmocka_unit_test(a_function_on_trial_with_tiny_calls_gets_no_credit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
