#include "support.h"

#include "analysis/sched/contrast.h"
#include "base/clock.h"

enum {
	COVERAGE_REPEATS = 2000
};

static struct trial trial_of(double elapsed_s, double user_s, double system_s, uint64_t switches)
{
	return (struct trial){{
		[TRIAL_ELAPSED_NS] = llround(elapsed_s * NS_PER_S),
		[TRIAL_USER_NS] = llround(user_s * NS_PER_S),
		[TRIAL_SYSTEM_NS] = llround(system_s * NS_PER_S),
		[TRIAL_VOLUNTARY] = switches / 4,
		[TRIAL_INVOLUNTARY] = switches - switches / 4,
	}};
}

static void add_round(struct trials *trials, struct trial baseline, struct trial other)
{
	trials->side_count = 2;
	VEC_PUSH(&trials->rounds, (struct trial_round){{baseline, other}});
}

/// Of five rounds that are all the same.
static struct side_contrast contrast_of(struct trial baseline, struct trial other)
{
	AUTO(trials_release) struct trials trials = {0};
	for (int round = 0; round < 5; round++)
		add_round(&trials, baseline, other);
	return trials_contrast(&trials, 1);
}

static void a_drift_of_the_machine_cancels_within_each_round(void **state)
{
	(void)state;
	AUTO(trials_release) struct trials trials = {0};
	const double saved_s[] = {0.4, 0.5, 0.6};
	for (int round = 0; round < 3; round++)
		add_round(&trials, trial_of(9, 2 + round, 1, 1100),
			  trial_of(8, 2 + round - saved_s[round], 0.5, 100));

	assert_float_equal(trials_mean(&trials, 0).cpu_s.value, 4, 1e-6);
	assert_float_equal(estimate_margin(trials_mean(&trials, 0).cpu_s), 2.484, 0.001);
	struct side_contrast contrast = trials_contrast(&trials, 1);
	assert_float_equal(contrast.change.user_s.value, -0.5, 1e-6);
	assert_float_equal(contrast.change.cpu_s.value, -1, 1e-6);
	assert_float_equal(estimate_margin(contrast.change.cpu_s), 0.2484, 0.0001);
	assert_float_equal(contrast.change.voluntary.value, -250, 1e-6);
	assert_float_equal(contrast.switch_cost_s.value * 1000, 1, 1e-6);
	assert_float_equal(contrast.switch_cost_s.low * 1000, 0.7516, 0.0001);
	assert_false(contrast.switches_alike);
}

static void sides_within_a_factor_of_two_switch_alike(void **state)
{
	(void)state;
	struct trial baseline = trial_of(2, 2, 0, 1000);
	struct side_contrast near = contrast_of(baseline, trial_of(1, 1, 0, 600));
	assert_true(near.switches_alike);
	assert_true(isnan(near.switch_cost_s.value));
	assert_true(contrast_of(baseline, trial_of(3, 3, 0, 1900)).switches_alike);
	assert_false(contrast_of(baseline, trial_of(1, 1, 0, 400)).switches_alike);
	assert_float_equal(contrast_of(baseline, trial_of(4, 4, 0, 3000)).switch_cost_s.value,
			   0.001, 1e-9);
}

static void counts_that_differ_only_by_chance_are_alike(void **state)
{
	(void)state;
	AUTO(trials_release) struct trials trials = {0};
	add_round(&trials, trial_of(1, 1, 0, 9000), trial_of(1, 1, 0, 100));
	add_round(&trials, trial_of(1, 1, 0, 100), trial_of(1, 1, 0, 120));
	add_round(&trials, trial_of(1, 1, 0, 110), trial_of(1, 1, 0, 100));
	assert_true(trials_contrast(&trials, 1).switches_alike);
}

static void fewer_switches_that_cost_more_time_get_no_price(void **state)
{
	(void)state;
	struct side_contrast contrast = contrast_of(trial_of(1, 1, 0, 1000), trial_of(2, 2, 0, 10));
	assert_false(contrast.switches_alike);
	assert_true(isnan(contrast.switch_cost_s.value));
}

static void a_program_that_stops_by_the_clock_is_recognised(void **state)
{
	(void)state;
	struct trial baseline = trial_of(10, 20, 0, 9000);
	struct side_contrast by_clock = contrast_of(baseline, trial_of(10.01, 10, 0, 1000));
	assert_true(by_clock.runs_for_fixed_time);
	assert_true(isnan(by_clock.switch_cost_s.value));
	assert_false(contrast_of(baseline, trial_of(19, 19, 0, 1000)).runs_for_fixed_time);
	struct trial sleeper = trial_of(10, 1, 0, 9000);
	assert_false(contrast_of(sleeper, trial_of(10, 0.5, 0, 1000)).runs_for_fixed_time);
}

static void long_slices_that_are_preempted_early_are_noticed(void **state)
{
	(void)state;
	AUTO(trials_release) struct trials trials = {.sides[1].slice_ns = 100 * NS_PER_MS};
	add_round(&trials, trial_of(4, 4, 0, 1000), trial_of(4, 4, 0, 60));
	assert_false(trials_contrast(&trials, 1).slices_were_cut);
	trials.rounds.items[0].sides[1] = trial_of(4, 4, 0, 900);
	assert_true(trials_contrast(&trials, 1).slices_were_cut);
}

static void intervals_hold_the_true_change_19_times_in_20(void **state)
{
	(void)state;
	uint64_t seed = 1;
	int held = 0;
	for (int repeat = 0; repeat < COVERAGE_REPEATS; repeat++) {
		AUTO(trials_release) struct trials trials = {0};
		for (int round = 0; round < 5; round++)
			add_round(&trials, trial_of(1, 2 + test_random(&seed, 1000) / 1e3, 0, 1),
				  trial_of(1, 1.7 + test_random(&seed, 1000) / 1e3, 0, 1));
		held += estimate_holds(trials_contrast(&trials, 1).change.cpu_s, -0.3);
	}
	// Four standard deviations of the binomial count.
	assert_in_range(held, 1900 - 39, 1900 + 39);
}

static void a_profile_gives_back_its_whole_rounds(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile profile = {0};
	AUTO(trials_release) struct trials loaded;
	assert_false(trials_load(&profile, &loaded));

	AUTO(trials_release)
	struct trials trials = {
		.sides = {{.cpus = 8, .shares_cores = true},
			  {.cpus = 1, .slice_ns = 100 * NS_PER_MS, .setting = "N=2"}}};
	for (int round = 0; round < 3; round++) {
		add_round(&trials, trial_of(1, round, 0, 7), trial_of(2, 3, round, 0));
		trials_store_last_round(&trials, &profile);
	}
	profile_set_count(&profile, "trial:0:3:elapsed_ns", 1);
	assert_true(trials_load(&profile, &loaded));
	assert_int_equal(loaded.rounds.count, 3);
	assert_memory_equal(loaded.rounds.items, trials.rounds.items,
			    3 * sizeof(struct trial_round));
	assert_true(loaded.sides[0].shares_cores);
	AUTO(memory_release) char *label = trial_side_label(&loaded.sides[1]);
	assert_string_equal(label, "1 CPU, 100 ms slices, N=2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drift_of_the_machine_cancels_within_each_round),
		cmocka_unit_test(sides_within_a_factor_of_two_switch_alike),
		cmocka_unit_test(counts_that_differ_only_by_chance_are_alike),
		cmocka_unit_test(fewer_switches_that_cost_more_time_get_no_price),
		cmocka_unit_test(a_program_that_stops_by_the_clock_is_recognised),
		cmocka_unit_test(long_slices_that_are_preempted_early_are_noticed),
		cmocka_unit_test(intervals_hold_the_true_change_19_times_in_20),
		cmocka_unit_test(a_profile_gives_back_its_whole_rounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
