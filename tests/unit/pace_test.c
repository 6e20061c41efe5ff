#include "support.h"

#include "base/clock.h"
#include "trace/pace.h"

#define BUDGET 0.03
#define STEP_NS (NS_PER_MS / 10)

struct program {
	uint64_t run_ns;
	uint64_t threads;
	uint64_t switches_a_second;
	/// By how much a review is late at most.
	uint64_t lateness_ns;
};

/// Samples one busy CPU as the schedule says.
static struct pace simulate(struct program program)
{
	struct pace pace = pace_start(BUDGET, false);
	const uint64_t periods_ns[] = {[PERF_GEAR_FULL] = NS_PER_S / pace_full_frequency_hz(BUDGET),
				       [PERF_GEAR_LOW] = NS_PER_S / pace_low_frequency_hz(BUDGET)};
	uint64_t counted_ns[ARRAY_LENGTH(periods_ns)] = {0};
	uint64_t awake_ns = 0;
	unsigned seed = 1;
	for (uint64_t age_ns = 0; age_ns < program.run_ns; age_ns += STEP_NS) {
		enum perf_gear gear = pace.schedule.gear;
		if (gear != PERF_GEAR_OFF && (counted_ns[gear] += STEP_NS) >= periods_ns[gear]) {
			counted_ns[gear] -= periods_ns[gear];
			pace_count_samples(&pace, 1, periods_ns[gear]);
		}
		if (age_ns < awake_ns)
			continue;
		pace_note_switches(&pace, program.switches_a_second, NS_PER_S);
		pace.schedule = pace_review(&pace, age_ns, program.threads);
		awake_ns = age_ns + (uint64_t)rand_r(&seed) % (program.lateness_ns + 1);
	}
	return pace;
}

static void a_long_run_costs_a_fraction_of_the_budget(void **state)
{
	(void)state;
	struct pace pace = simulate((struct program){.run_ns = 30 * NS_PER_S, .threads = 4});
	assert_int_equal(pace.schedule.gear, PERF_GEAR_LOW);
	assert_float_equal(pace.sampled_ns / NS_PER_S, 30, 0.01);
	assert_true(pace.cost_ns < BUDGET / 5 * pace.sampled_ns);
}

static void short_threads_keep_the_full_speed(void **state)
{
	(void)state;
	struct pace pace = simulate((struct program){.run_ns = 30 * NS_PER_S, .threads = 1000});
	assert_false(pace.schedule.has_slowed);
}

static void bursts_add_up_to_the_run_even_if_reviews_are_late(void **state)
{
	(void)state;
	struct program program = {.run_ns = 30 * NS_PER_S,
				  .threads = 2,
				  .switches_a_second = 50000,
				  .lateness_ns = 20 * NS_PER_MS};
	struct pace pace = simulate(program);
	assert_true(pace.burst_sampled_ns > 0.95 * pace.sampled_ns);
	assert_float_equal(pace.sampled_ns / NS_PER_S, 30, 0.4);
	// The switches alone would cost 26 % if sampling were always on, and 6.5 % if never.
	assert_float_equal(pace.cost_ns / pace.sampled_ns, 0.088, 0.005);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_run_costs_a_fraction_of_the_budget),
		cmocka_unit_test(short_threads_keep_the_full_speed),
		cmocka_unit_test(bursts_add_up_to_the_run_even_if_reviews_are_late),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
