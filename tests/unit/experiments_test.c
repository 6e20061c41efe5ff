/// Runs the schedule and the statistics of causal experiments on simulated programs.
#include "support.h"

#include <unistd.h>

#include "analysis/causal/curves.h"
#include "causal/hadamard.h"
#include "profile/causal_facts.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "simulated_models.h"

#define HALF 0.5

struct trial {
	struct profile profile;
	struct curves curves;
	struct simulated_outcome outcome;
};

static void trial_release(struct trial *trial)
{
	curves_release(&trial->curves);
	profile_release(&trial->profile);
}

static struct simulated_run run_of(double seconds, uint64_t seed)
{
	return (struct simulated_run){
		.options = {.fixed_speedup_percent = NO_FIXED_SPEEDUP, .seed = seed},
		.seconds = seconds,
	};
}

static void add_run(struct trial *trial, const struct program_model *model,
		    struct simulated_run run)
{
	trial->outcome = simulate_experiments(model, run, &trial->profile);
	curves_release(&trial->curves);
	trial->curves = curves_compute(&trial->profile);
}

static struct trial try_model(const struct program_model *model, struct simulated_run run)
{
	struct trial trial = {0};
	add_run(&trial, model, run);
	return trial;
}

static int line_of(const struct trial *trial, const struct curve *curve)
{
	return (int)trial->profile.frames.items[curve->subject.line.index].line;
}

static const struct curve *curve_of(const struct trial *trial, int line)
{
	VEC_FOREACH(curve, &trial->curves.lines)
		if (line_of(trial, curve) == line)
			return curve;
	fail_msg("line %d has no curve", line);
	abort();
}

static void assert_gain(const struct curve *curve, double truth, double tolerance)
{
	assert_int_equal(curve->withheld, WITHHELD_NOT);
	assert_float_equal(curve->headline.gain.value, truth, tolerance);
}

static void hadamard_columns_are_balanced_and_orthogonal(void **state)
{
	(void)state;
	for (size_t columns = 1; columns < 60; columns += 4) {
		size_t order = hadamard_order(columns);
		assert_in_range(order, columns + 1, columns + 12);
		for (size_t left = 0; left < order - 1; left++) {
			for (size_t right = left; right < order - 1; right++) {
				size_t both = 0;
				for (size_t row = 0; row < order; row++)
					both += hadamard_entry(order, row, left) &&
						hadamard_entry(order, row, right);
				assert_int_equal(both, left == right ? order / 2 : order / 4);
			}
		}
	}
}

static void intervals_hold_the_truth_and_errors_are_small(void **state)
{
	(void)state;
	const struct program_model *models[] = {&barrier_model,		  &mutex_model,
						&sleep_in_series_model,	  &long_sleep_beside_model,
						&bystanders_model,	  &latency_model,
						&short_sleep_beside_model};
	size_t count = 0;
	size_t held = 0;
	double errors = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
		double truths[SIMULATED_LINES] = {0};
		for (uint64_t seed = 1; seed <= 6; seed++) {
			AUTO(trial_release)
			struct trial trial = try_model(models[i], run_of(5, seed));
			VEC_FOREACH(curve, &trial.curves.lines) {
				int line = line_of(&trial, curve);
				if (seed == 1)
					truths[line] =
						simulate_true_gain(models[i], line, line, HALF);
				assert_gain(curve, truths[line], 0.05);
				count++;
				held += estimate_holds(curve->headline.gain, truths[line]);
				errors += fabs(curve->headline.gain.value - truths[line]);
			}
		}
	}
	assert_int_equal(count, 6 * 16);
	assert_true(held >= 0.9 * count);
	assert_true(errors / count < 0.01);
}

static void the_best_lines_and_their_function_get_whole_curves(void **state)
{
	(void)state;
	struct simulated_run run = run_of(60, 1);
	run.until_settled = true;
	AUTO(trial_release) struct trial trial = try_model(&barrier_model, run);
	assert_true(trial.outcome.is_settled && trial.outcome.seconds < 15);

	const struct curve *best = curve_of(&trial, 2);
	assert_int_equal(best->verdict, VERDICT_HELPS);
	assert_int_equal(best->steps.count, 3);
	VEC_FOREACH(step, &best->steps)
		assert_float_equal(step->gain.value,
				   simulate_true_gain(&barrier_model, 2, 2, step->speedup), 0.03);
	const struct curve *hottest = curve_of(&trial, 11);
	assert_int_equal(hottest->verdict, VERDICT_NO_EFFECT);
	assert_float_equal(hottest->cpu_share, 800.0 / 1800, 0.02);
	assert_int_equal(hottest->steps.count, 1);
	assert_gain(&trial.curves.functions.items[0],
		    simulate_true_gain(&barrier_model, 1, 9, HALF), 0.03);
}

static void sixteen_lines_are_ranked_to_two_points_in_ten_seconds(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&sixteen_lines_model, run_of(10, 1));
	assert_int_equal(trial.curves.lines.count, 16);
	assert_int_equal(line_of(&trial, &trial.curves.lines.items[0]), 1);
	size_t screened = 0;
	VEC_FOREACH(curve, &trial.curves.lines) {
		int line = line_of(&trial, curve);
		assert_gain(curve, simulate_true_gain(&sixteen_lines_model, line, line, HALF),
			    0.02);
		screened += curve->headline.is_screened;
	}
	assert_in_range(screened, 8, 16);
}

static void a_disturbed_machine_is_not_taken_for_phases(void **state)
{
	(void)state;
	struct program_model model = barrier_model;
	model.stall_chance = 0.35;
	size_t answered = 0;
	for (uint64_t seed = 1; seed <= 60; seed++) {
		AUTO(trial_release) struct trial trial = try_model(&model, run_of(6, seed));
		VEC_FOREACH(curve, &trial.curves.lines) {
			answered += !curve->withheld;
			if (!curve->withheld)
				assert_gain(curve, line_of(&trial, curve) == 11 ? 0 : 0.2, 0.1);
		}
	}
	assert_in_range(answered, 150, 3 * 60);
}

static void hotseat_seldom_wakes_beside_a_program_that_never_sleeps(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&barrier_model, run_of(5, 1));
	assert_in_range(trial.outcome.steps, 1, 5 * 450);
}

static void a_rival_that_returns_sooner_hurts(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&rival_model, run_of(8, 1));
	assert_int_equal(curve_of(&trial, 2)->verdict, VERDICT_HURTS);
	assert_gain(curve_of(&trial, 2), simulate_true_gain(&rival_model, 2, 2, HALF), 0.05);
	// It gains more than its own time, as the rival then gets fewer turns.
	assert_gain(curve_of(&trial, 1), simulate_true_gain(&rival_model, 1, 1, HALF), 0.05);
}

static void frequent_visits_do_not_cost_a_pool_its_gain(void **state)
{
	(void)state;
	const struct program_model model = {
		.scripts = {{WORK(1, 100), VISIT}, {WORK(1, 100), VISIT}}};
	AUTO(trial_release) struct trial trial = {0};
	profile_set_count(&trial.profile, FACT_SAMPLE_NS, 251003);
	add_run(&trial, &model, run_of(2, 1));
	assert_gain(curve_of(&trial, 1), HALF, 0.02);
	assert_true(estimate_margin(curve_of(&trial, 1)->headline.gain) < 0.05);
}

static void threads_that_start_often_widen_or_withhold_a_gain(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial some = {0};
	profile_set_count(&some.profile, FACT_THREAD_STARTS, 1000);
	add_run(&some, &barrier_model, run_of(5, 1));
	assert_gain(curve_of(&some, 2), 0.2, 0.02);
	struct estimate gain = curve_of(&some, 2)->headline.gain;
	assert_true(gain.high - gain.value > gain.value - gain.low + 0.02);

	AUTO(trial_release) struct trial many = {0};
	profile_set_count(&many.profile, FACT_THREAD_STARTS, 3000);
	add_run(&many, &barrier_model, run_of(5, 1));
	assert_int_equal(curve_of(&many, 2)->withheld, WITHHELD_SHORT_THREADS);
	assert_gain(curve_of(&many, 11), 0, 0.02);
}

static void a_short_queue_is_waited_for(void **state)
{
	(void)state;
	const struct program_model models[] = {
		SLOW_CONSUMER_MODEL(16), SLOW_PRODUCER_MODEL(16, 1000), counted_at_source_model};
	for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
		AUTO(trial_release) struct trial trial = try_model(&models[i], run_of(20, 1));
		assert_gain(curve_of(&trial, 1), simulate_true_gain(&models[i], 1, 1, HALF), 0.03);
		assert_gain(curve_of(&trial, 2), 0, 0.03);
	}
}

static void a_deep_queue_gives_the_truth_or_nothing(void **state)
{
	(void)state;
	const struct program_model models[] = {SLOW_CONSUMER_MODEL(1000),
					       SLOW_PRODUCER_MODEL(1000, 1000),
					       SLOW_PRODUCER_MODEL(8192, 1200)};
	const double truths[] = {0.3, 1.0 / 3, 0.2};
	for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
		for (int seconds = 2; seconds <= 32; seconds *= 2) {
			AUTO(trial_release)
			struct trial trial = try_model(&models[i], run_of(seconds, seconds));
			VEC_FOREACH(curve, &trial.curves.lines)
				if (!curve->withheld)
					assert_gain(curve,
						    line_of(&trial, curve) == 1 ? truths[i] : 0,
						    0.05);
		}
	}
}

static void a_sleep_that_would_take_over_withholds_the_gain(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&close_sleep_beside_model, run_of(5, 1));
	assert_float_equal(trial.curves.points.items[0].self_check.value, 1, 0.03);
	assert_int_equal(curve_of(&trial, 1)->withheld, WITHHELD_OUTSIDE_WAIT);
	assert_int_equal(curve_of(&trial, 1)->steps.count, 0);
}

static void work_until_a_deadline_is_not_taken_for_useless(void **state)
{
	(void)state;
	const struct program_model beside[] = {
		{.scripts = {{WORK_BY_CLOCK(1, 1000), MEET_AND_VISIT},
			     {WORK_BY_CLOCK(2, 700), MEET}}},
		{.scripts = {{WORK(1, 1000), MEET_AND_VISIT}, {WORK_BY_CLOCK(2, 800), MEET}}},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(beside); i++) {
		AUTO(trial_release) struct trial trial = try_model(&beside[i], run_of(3, 1));
		assert_int_equal(curve_of(&trial, 1)->withheld, WITHHELD_BY_THE_CLOCK);
	}

	const struct program_model series = {
		.scripts = {{WORK(1, 1000), WORK_BY_CLOCK(2, 1000), VISIT}}};
	AUTO(trial_release) struct trial trial = try_model(&series, run_of(5, 1));
	assert_gain(curve_of(&trial, 1), 0.25, 0.02);
	assert_int_equal(curve_of(&trial, 2)->withheld, WITHHELD_BY_THE_CLOCK);
}

static void assert_point_withheld(const struct program_model *model, double seconds,
				  enum withheld reason)
{
	AUTO(trial_release) struct trial trial = try_model(model, run_of(seconds, 1));
	assert_int_equal(trial.curves.points.items[0].withheld, reason);
	VEC_FOREACH(curve, &trial.curves.lines)
		assert_int_equal(curve->withheld, reason);
}

static void a_point_without_gains_has_its_reason(void **state)
{
	(void)state;
	struct program_model disturbed = barrier_model;
	disturbed.excess = 0.35;
	assert_point_withheld(&disturbed, 3, WITHHELD_FINE_GRAINED);
	assert_point_withheld(&open_loop_model, 5, WITHHELD_OVERLOADED);
	assert_point_withheld(&barrier_model, 0.08, WITHHELD_FEW_ROUNDS);
	assert_point_withheld(&(struct program_model){.scripts = {{WORK(1, 900e3), VISIT}}}, 3,
			      WITHHELD_FEW_VISITS);
	assert_point_withheld(
		&(struct program_model){.scripts = {{BEGIN, BEGIN, WORK(1, 500), END}}}, 2,
		WITHHELD_UNPAIRED);
	assert_point_withheld(&(struct program_model){.scripts = {{BEGIN, WORK(1, 500), END, END}}},
			      2, WITHHELD_UNPAIRED);
}

static void windows_follow_batches_of_visits(void **state)
{
	(void)state;
	struct program_model model = {
		.scripts = {
			{WAIT(0), WORK(1, 300), VISIT, POST(1)},
			{WORK(2, 60e3), POST_MANY(0, 300), WAIT_FOR_MANY(1, 300)},
		}};
	AUTO(trial_release) struct trial busy = try_model(&model, run_of(12, 1));
	assert_true(busy.curves.points.items[0].has_batches);
	assert_float_equal(busy.curves.points.items[0].cost_ns.value, 500e3, 15e3);
	assert_gain(curve_of(&busy, 1), 0.3, 0.02);
	assert_gain(curve_of(&busy, 2), 0.2, 0.02);

	model.scripts[1][0] = (struct script_step)SLEEP(60e3);
	AUTO(trial_release) struct trial sleepy = try_model(&model, run_of(12, 1));
	assert_gain(curve_of(&sleepy, 1), 0.3, 0.02);
}

static void a_pause_that_does_not_recur_withholds_the_gains(void **state)
{
	(void)state;
	const struct program_model model = {
		.scripts = {
			{WAIT(0), WORK(1, 300), VISIT, POST(1)},
			{POST_MANY(0, 3000), WAIT_FOR_MANY(1, 3000), WORK(2, 1500e3)},
		}};
	assert_point_withheld(&model, 4.5, WITHHELD_PAUSES);
}

static void requests_that_never_end_withhold_the_latency(void **state)
{
	(void)state;
	const struct program_model model = {
		.scripts = {{BEGIN, WORK(1, 1000), END, WORK(2, 500)}, {SLEEP(400e3), BEGIN}}};
	assert_point_withheld(&model, 4, WITHHELD_OVERLOADED);
}

static void a_program_that_keeps_a_pace_gains_no_throughput(void **state)
{
	(void)state;
	for (int work_us = 500; work_us < 2400; work_us += 200) {
		const struct program_model model = {
			.scripts = {{WORK(1, work_us), VISIT, KEEP_PACE(2530)}}};
		AUTO(trial_release) struct trial trial = try_model(&model, run_of(4, work_us));
		assert_float_equal(trial.curves.points.items[0].cost_ns.value, 2530e3, 250e3);
		if (work_us < 1000)
			assert_gain(curve_of(&trial, 1), 0, 0.01);
		if (work_us > 1600)
			assert_int_equal(trial.curves.points.items[0].withheld, WITHHELD_PACED);
		VEC_FOREACH(curve, &trial.curves.lines)
			if (!curve->withheld)
				assert_gain(curve, 0, 0.05);
	}
}

static void a_short_wait_for_the_next_deadline_is_not_missed(void **state)
{
	(void)state;
	const struct program_model model = {.scripts = {{WORK(1, 2300), VISIT, KEEP_PACE(2530)}}};
	for (uint64_t seed = 1; seed <= 10; seed++) {
		AUTO(trial_release) struct trial trial = try_model(&model, run_of(2, seed));
		assert_int_equal(trial.curves.points.items[0].withheld, WITHHELD_PACED);
	}
}

static void a_bystander_that_stops_sleeping_sets_no_pace(void **state)
{
	(void)state;
	const struct program_model model = {
		.scripts = {{WORK(1, 1000), VISIT}, {SLEEP(100e3), WAIT(0)}}};
	AUTO(trial_release) struct trial trial = try_model(&model, run_of(3, 1));
	assert_gain(curve_of(&trial, 1), HALF, 0.03);
}

static void latency_and_throughput_agree_in_a_closed_loop(void **state)
{
	(void)state;
	const struct program_model model = {
		.scripts = {{BEGIN, WORK(1, 600), WORK(2, 400), END, VISIT}}};
	AUTO(trial_release) struct trial trial = try_model(&model, run_of(5, 1));
	assert_int_equal(trial.curves.lines.count, 4);
	VEC_FOREACH(curve, &trial.curves.lines)
		assert_gain(curve, line_of(&trial, curve) == 1 ? 0.3 : 0.2, 0.02);
	VEC_FOREACH(point, &trial.curves.points) {
		assert_float_equal(point->cost_ns.value, 1e6, 3e4);
		assert_int_equal(point->visits, trial.outcome.visits);
	}
}

static void slow_progress_is_measured_from_visit_to_visit(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&slow_model, run_of(60, 1));
	assert_gain(curve_of(&trial, 2), 0.2, 0.03);
	assert_gain(curve_of(&trial, 11), 0, 0.03);
}

static void uneven_visits_of_a_serial_program_cost_no_precision(void **state)
{
	(void)state;
	const struct program_model model = {.scripts = {{WORK(1, 600), WORK(2, 400), VISIT}},
					    .unevenness = 0.6};
	AUTO(trial_release) struct trial trial = try_model(&model, run_of(5, 1));
	assert_gain(curve_of(&trial, 1), 0.3, 0.02);
	assert_true(estimate_margin(curve_of(&trial, 1)->headline.gain) < 0.04);
}

#define WORKER(us) {WORK(1, 6 * (us)), WORK(2, 3 * (us)), WORK(11, us), VISIT}

static void a_pool_with_uneven_visits_is_measured_by_its_work(void **state)
{
	(void)state;
	const struct program_model quick = {.scripts = {WORKER(500), WORKER(500)}, .spread = 1};
	const struct program_model slow = {.scripts = {WORKER(20e3), WORKER(20e3)}, .spread = 0.4};
	for (uint64_t seed = 1; seed <= 4; seed++) {
		AUTO(trial_release)
		struct trial trial =
			try_model(seed % 2 ? &quick : &slow, run_of(seed % 2 ? 8 : 30, seed));
		assert_true(trial.curves.points.items[0].goes_by_work);
		assert_gain(curve_of(&trial, 1), 0.3, 0.03);
		assert_gain(curve_of(&trial, 11), 0.05, 0.01);
	}
}

static void the_work_of_a_bystander_is_no_progress(void **state)
{
	(void)state;
	const struct program_model model = {.scripts = {WORKER(100), {WORK(21, 1000)}},
					    .spread = 0.7};
	for (uint64_t seed = 1; seed <= 3; seed++) {
		AUTO(trial_release) struct trial trial = try_model(&model, run_of(15, seed));
		assert_false(trial.curves.points.items[0].goes_by_work);
		assert_gain(curve_of(&trial, 1), 0.3, 0.05);
		assert_true(estimate_holds(curve_of(&trial, 21)->headline.gain, 0));
	}
}

static void a_hundred_slow_visits_give_the_gains(void **state)
{
	(void)state;
	struct simulated_run run = run_of(60, 1);
	run.visits = 100;
	AUTO(trial_release) struct trial trial = try_model(&slow_model, run);
	assert_gain(curve_of(&trial, 2), 0.2, 0.03);
	assert_gain(curve_of(&trial, 11), 0, 0.03);
}

static void short_runs_add_up(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&barrier_model, run_of(0.2, 0));
	assert_int_equal(trial.curves.points.items[0].withheld, WITHHELD_FEW_ROUNDS);
	for (uint64_t seed = 1; seed < 40; seed++)
		add_run(&trial, &barrier_model, run_of(0.2, seed));
	assert_gain(curve_of(&trial, 2), 0.2, 0.03);
}

static void whole_runs_serve_as_windows(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = {0};
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct simulated_run run = run_of(100, seed);
		run.options.end_to_end = true;
		run.visits = 500;
		add_run(&trial, &barrier_model, run);
	}
	size_t last = trial.curves.points.count - 1;
	assert_int_equal(trial.profile.experiments.points.items[last].kind, POINT_END_TO_END);
	assert_int_equal(trial.curves.points.items[last].visits, 30);
	assert_gain(curve_of(&trial, 2), 0.2, 0.03);
	assert_gain(curve_of(&trial, 11), 0, 0.03);
}

static void a_line_that_starts_late_counts_for_its_share_of_the_time(void **state)
{
	(void)state;
	const struct program_model early = {.scripts = {{WORK(1, 1000), VISIT}}};
	const struct program_model late = {.scripts = {{WORK(2, 1000), VISIT}}};
	AUTO(trial_release) struct trial trial = try_model(&early, run_of(9, 1));
	add_run(&trial, &late, run_of(3, 2));
	assert_gain(curve_of(&trial, 2), HALF / 4, 0.03);
	assert_true(estimate_holds(curve_of(&trial, 1)->headline.gain, HALF * 3 / 4));
}

static void a_fixed_line_and_speedup_confine_the_experiments(void **state)
{
	(void)state;
	struct simulated_run run = run_of(2, 1);
	run.fixed_line = 3;
	run.options.fixed_speedup_percent = 30;
	AUTO(trial_release) struct trial line = try_model(&barrier_model, run);
	assert_int_equal(line.curves.lines.count, 1);
	assert_int_equal(curve_of(&line, 3)->steps.count, 1);
	assert_float_equal(curve_of(&line, 3)->headline.speedup, 0.3, 1e-6);
	assert_gain(curve_of(&line, 3), 0.12, 0.02);

	run.options.fixes_function = true;
	run.options.fixed_speedup_percent = MAX_SPEEDUP_PERCENT;
	run.seconds = 6;
	AUTO(trial_release) struct trial function = try_model(&barrier_model, run);
	assert_int_equal(function.curves.lines.count, 0);
	assert_int_equal(function.curves.functions.count, 1);
	assert_gain(&function.curves.functions.items[0], 0.2, 0.03);
}

static void a_stored_profile_gives_the_same_curves_after_merging(void **state)
{
	(void)state;
	AUTO(trial_release) struct trial trial = try_model(&close_sleep_beside_model, run_of(4, 1));
	char folder[] = "/tmp/hotseat-experiments-XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO(memory_release) char *path = string_format("%s/app.hot", folder);
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(path, &trial.profile, &writer));
	assert_ok(profile_writer_finish(writer));
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(path, &reader));
	profile_reader_read_ahead(reader);
	assert_int_equal(unlink(path) | rmdir(folder), 0);

	// Ids and windows of its own shift those of the file.
	const struct program_model other = {.scripts = {{BEGIN, WORK(20, 1), SLEEP(1e6), END}}};
	AUTO(trial_release) struct trial whole = try_model(&other, run_of(0.01, 1));
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &whole.profile,
				      .part = profile_reader_profile(reader)};
	profile_merge_finish(&merge);
	curves_release(&whole.curves);
	whole.curves = curves_compute(&whole.profile);
	assert_int_equal(whole.curves.lines.count, 2);
	VEC_FOREACH(curve, &trial.curves.lines) {
		const struct curve *again = curve_of(&whole, line_of(&trial, curve));
		assert_int_equal(again->withheld, curve->withheld);
		assert_int_equal(again->samples, curve->samples);
		assert_float_equal(again->headline.gain.low, curve->headline.gain.low, 1e-6);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hadamard_columns_are_balanced_and_orthogonal),
		cmocka_unit_test(intervals_hold_the_truth_and_errors_are_small),
		cmocka_unit_test(the_best_lines_and_their_function_get_whole_curves),
		cmocka_unit_test(sixteen_lines_are_ranked_to_two_points_in_ten_seconds),
		cmocka_unit_test(a_disturbed_machine_is_not_taken_for_phases),
		cmocka_unit_test(hotseat_seldom_wakes_beside_a_program_that_never_sleeps),
		cmocka_unit_test(a_rival_that_returns_sooner_hurts),
		cmocka_unit_test(frequent_visits_do_not_cost_a_pool_its_gain),
		cmocka_unit_test(threads_that_start_often_widen_or_withhold_a_gain),
		cmocka_unit_test(a_short_queue_is_waited_for),
		cmocka_unit_test(a_deep_queue_gives_the_truth_or_nothing),
		cmocka_unit_test(a_sleep_that_would_take_over_withholds_the_gain),
		cmocka_unit_test(work_until_a_deadline_is_not_taken_for_useless),
		cmocka_unit_test(a_point_without_gains_has_its_reason),
		cmocka_unit_test(a_program_that_keeps_a_pace_gains_no_throughput),
		cmocka_unit_test(windows_follow_batches_of_visits),
		cmocka_unit_test(a_pause_that_does_not_recur_withholds_the_gains),
		cmocka_unit_test(requests_that_never_end_withhold_the_latency),
		cmocka_unit_test(a_short_wait_for_the_next_deadline_is_not_missed),
		cmocka_unit_test(a_bystander_that_stops_sleeping_sets_no_pace),
		cmocka_unit_test(latency_and_throughput_agree_in_a_closed_loop),
		cmocka_unit_test(slow_progress_is_measured_from_visit_to_visit),
		cmocka_unit_test(uneven_visits_of_a_serial_program_cost_no_precision),
		cmocka_unit_test(a_pool_with_uneven_visits_is_measured_by_its_work),
		cmocka_unit_test(the_work_of_a_bystander_is_no_progress),
		cmocka_unit_test(a_hundred_slow_visits_give_the_gains),
		cmocka_unit_test(short_runs_add_up),
		cmocka_unit_test(whole_runs_serve_as_windows),
		cmocka_unit_test(a_line_that_starts_late_counts_for_its_share_of_the_time),
		cmocka_unit_test(a_fixed_line_and_speedup_confine_the_experiments),
		cmocka_unit_test(a_stored_profile_gives_the_same_curves_after_merging),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
