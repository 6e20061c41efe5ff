#include "support.h"

#include "accel/trial.h"
#include "base/clock.h"
#include "base/random.h"

/// A made-up program. Its speeds are relative to the original code's at the start.
struct program {
	double new_speed;
	double new_cpu_speed;
	/// The load changes by this factor from each window to the next.
	double drift;
	double noise;
	/// From this window on, no code makes progress.
	unsigned idle_from;

	unsigned window_count;
	unsigned switch_count;
	bool is_optimised;
	struct random random;
};

static struct error *observe(void *context, bool is_optimised, uint64_t length_ns,
			     struct trial_window *out)
{
	struct program *program = context;
	program->switch_count += is_optimised != program->is_optimised;
	program->is_optimised = is_optimised;
	double mood = pow(program->drift ?: 1, program->window_count++) *
		      exp(program->noise * (2 * random_unit(&program->random) - 1));
	double visits = 1e6 * mood * (is_optimised ? program->new_speed : 1);
	if (program->idle_from && program->window_count >= program->idle_from)
		visits = 0;
	*out = (struct trial_window){
		(uint64_t)visits, length_ns,
		(uint64_t)(100 * visits / mood / (is_optimised ? program->new_cpu_speed : 1))};
	return NULL;
}

static struct trial_result try(struct program *program)
{
	struct trial_result result = {0};
	assert_ok(trial_run(&(struct trial_subject){observe, program}, NS_PER_S, &result));
	return result;
}

static void clear_gain_takes_one_round(void **state)
{
	(void)state;
	struct program program = {.new_speed = 1.5, .new_cpu_speed = 2};
	struct trial_result result = try(&program);
	assert_int_equal(result.verdict, TRIAL_NOT_SLOWER);
	assert_float_equal(result.gain.value, 1.5, 1e-4);
	assert_float_equal(result.cpu_gain.value, 2, 1e-4);
	assert_int_equal(program.window_count, 16);
	assert_int_equal(program.switch_count, 8);
}

static void falling_load_is_not_blamed_on_the_new_code(void **state)
{
	(void)state;
	struct trial_result result =
		try(&(struct program){.new_speed = 1.1, .new_cpu_speed = 1.1, .drift = 0.9});
	assert_int_equal(result.verdict, TRIAL_NOT_SLOWER);
	assert_float_equal(result.gain.value, 1.1, 1e-3);
}

static void slower_code_shows_in_cpu_time_where_clients_set_the_pace(void **state)
{
	(void)state;
	struct program program = {.new_speed = 1, .new_cpu_speed = 0.8};
	assert_int_equal(try(&program).verdict, TRIAL_SLOWER);
	program = (struct program){.new_speed = 1.3, .new_cpu_speed = 0.8};
	assert_int_equal(try(&program).verdict, TRIAL_NOT_SLOWER);
}

static void stalled_code_is_told_from_an_idle_program(void **state)
{
	(void)state;
	struct program program = {.new_speed = 0, .new_cpu_speed = 1};
	assert_int_equal(try(&program).verdict, TRIAL_STALLED);
	for (unsigned idle_from = 1; idle_from <= 6; idle_from++) {
		program = (struct program){
			.new_speed = 1, .new_cpu_speed = 1, .idle_from = idle_from};
		struct trial_result result = try(&program);
		assert_int_equal(result.verdict, TRIAL_UNMEASURED);
		assert_true(isnan(result.gain.value));
	}
}

/// The limits are three standard deviations from 95 % and 2.5 %, with a point for the second look.
static void intervals_hold_the_truth_and_few_verdicts_are_wrong(void **state)
{
	(void)state;
	unsigned held = 0;
	unsigned wrongly_taken_out = 0;
	unsigned wrongly_kept = 0;
	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct program same = {
			.new_speed = 1, .new_cpu_speed = 1, .noise = 0.1, .random = {seed}};
		struct trial_result result = try(&same);
		held += estimate_holds(result.gain, 1);
		wrongly_taken_out += result.verdict == TRIAL_SLOWER;
		struct program slower = {
			.new_speed = 0.85, .new_cpu_speed = 0.85, .noise = 0.1, .random = {seed}};
		wrongly_kept += try(&slower).verdict != TRIAL_SLOWER;
	}
	assert_in_range(held, 919, 971);
	assert_in_range(wrongly_taken_out, 0, 50);
	assert_in_range(wrongly_kept, 0, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clear_gain_takes_one_round),
		cmocka_unit_test(falling_load_is_not_blamed_on_the_new_code),
		cmocka_unit_test(slower_code_shows_in_cpu_time_where_clients_set_the_pace),
		cmocka_unit_test(stalled_code_is_told_from_an_idle_program),
		cmocka_unit_test(intervals_hold_the_truth_and_few_verdicts_are_wrong),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
