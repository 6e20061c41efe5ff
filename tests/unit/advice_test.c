#include "support.h"

#include "analysis/sched/advice.h"
#include "base/clock.h"

/// Five seconds on two cores, both busy. A switch costs 5 us directly and 15 us indirectly.
struct scene {
	struct sched_run run;
	struct advice_basis basis;
	advice_list advice;
};

static void scene_release(struct scene *scene)
{
	sched_run_release(&scene->run);
	vec_release(&scene->basis.pools);
	trials_release(&scene->basis.trials);
	vec_release(&scene->advice);
}

static struct advice_subject pool_of(size_t threads, double waiting_s, uint64_t voluntary,
				     uint64_t involuntary)
{
	return (struct advice_subject){
		.name = "worker",
		.threads = threads,
		.counts = {.running_ns = 10 * NS_PER_S,
			   .waiting_ns = (uint64_t)(waiting_s * NS_PER_S),
			   .voluntary = voluntary,
			   .voluntary_handoffs = voluntary,
			   .involuntary = involuntary,
			   .involuntary_handoffs = involuntary},
		.indirect_share = 1,
	};
}

static void set_up(struct scene *scene, struct advice_subject pool)
{
	scene->run = (struct sched_run){.has_records = true,
					.elapsed_ns = 5 * NS_PER_S,
					.period_ns = 5 * NS_PER_S,
					.usable_cores = 2,
					.allowed_cpus = 2,
					.all = pool.counts};
	VEC_PUSH(&scene->run.periods, (struct sched_period){.running_ns = pool.counts.running_ns,
							    .waiting_ns = pool.counts.waiting_ns,
							    .usable_cores = 2});
	double switches = (double)sched_counts_switches(&pool.counts);
	scene->basis = (struct advice_basis){
		.run = &scene->run,
		.cpu_s = 10,
		.direct_s = estimate_times(estimate_around(5e-6, 1e-6), switches),
		.indirect_s = estimate_times(estimate_around(15e-6, 3e-6), switches),
		.whole = pool,
	};
	scene->basis.whole.name = NULL;
	VEC_PUSH(&scene->basis.pools, pool);
}

/// Returns NULL if there is no advice of that kind.
static const struct advice *find(struct scene *scene, enum advice_kind kind)
{
	vec_release(&scene->advice);
	scene->advice = advice_find(&scene->basis);
	VEC_FOREACH(advice, &scene->advice)
		if (advice->kind == kind)
			return advice;
	return NULL;
}

static void assert_saves(const struct advice *advice, double value_s, double low_s, double high_s)
{
	assert_non_null(advice);
	assert_float_equal(advice->saving_s.value, value_s, 1e-5);
	assert_float_equal(advice->saving_s.low, low_s, 1e-5);
	assert_float_equal(advice->saving_s.high, high_s, 1e-5);
}

static void a_crowded_pool_is_cut_to_the_cores(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(20, 90, 50000, 50000));
	const struct advice *advice = find(&scene, ADVICE_SMALLER_POOL);
	assert_saves(advice, 0.9 * 2, 0.9 * 0.8, 2.4);
	assert_int_equal(advice->threads, 2);
	assert_string_equal(advice->subject.name, "worker");
	assert_null(find(&scene, ADVICE_LARGER_BATCHES));

	scene.run.usable_cores = 0.5;
	assert_int_equal(find(&scene, ADVICE_SMALLER_POOL)->threads, 1);
}

static void threads_that_sleep_are_not_too_many(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(200, 3, 100000, 10000));
	assert_null(find(&scene, ADVICE_SMALLER_POOL));
	assert_saves(find(&scene, ADVICE_LARGER_BATCHES), 0.9 * 2.2, 0.9 * 1.6, 0.9 * 2.64);
	assert_int_equal(scene.advice.count, 1);
}

static void a_pool_keeps_the_threads_that_cover_its_io(void **state)
{
	(void)state;
	struct advice_subject pool = pool_of(100, 400, 50000, 0);
	pool.counts.blocked_ns = 90 * NS_PER_S;
	pool.habits.waiting_outside = 1;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool);
	const struct advice *advice = find(&scene, ADVICE_SMALLER_POOL);
	assert_saves(advice, 0, 0, 0);
	assert_int_equal(advice->threads, 20);
}

static void spinning_is_expected_to_go_and_other_kernel_time_may(void **state)
{
	(void)state;
	struct advice_subject pool = pool_of(4, 3, 50000, 0);
	pool.habits = (struct habits){.uses_openmp = true, .spinning = 0.5};
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool);
	scene.basis.system_s = 2;
	assert_saves(find(&scene, ADVICE_SMALLER_POOL), 0.5 + 2, 0.4, 1.2 + 2 + 0.85);
}

static void memory_that_would_come_to_fit_the_cache_widens_the_interval(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(20, 90, 0, 1000));
	scene.run.cache_bytes = 32000000;
	scene.run.peak_memory_bytes = 64000000;
	// 900 switches, and 50,000 lines a thread.
	assert_saves(find(&scene, ADVICE_SMALLER_POOL), 0.018, 0.0144, 0.024 + 4.5);
	scene.run.peak_memory_bytes = 30000000;
	assert_saves(find(&scene, ADVICE_SMALLER_POOL), 0.018, 0.0144, 0.024);
	scene.run.peak_memory_bytes = 3000000000;
	assert_saves(find(&scene, ADVICE_SMALLER_POOL), 0.018, 0.0144, 0.024);
}

static void small_pools_can_be_too_many_together(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(20, 90, 0, 1000));
	scene.basis.pools.items[0].threads = 1;
	const struct advice *advice = find(&scene, ADVICE_SMALLER_POOL);
	assert_non_null(advice);
	assert_null(advice->subject.name);
}

static void no_saving_exceeds_the_cpu_time(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(20, 90, 0, 500000));
	scene.basis.indirect_s.high = INFINITY;
	scene.basis.is_lower_bound = true;
	const struct advice *advice = find(&scene, ADVICE_SMALLER_POOL);
	assert_saves(advice, 9, 7.2, 10);
	assert_true(advice->is_lower_bound);
}

static void yields_are_not_helped_by_long_slices(void **state)
{
	(void)state;
	struct advice_subject pool = pool_of(2, 0, 0, 100000);
	pool.habits.yielding = 0.3;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool);
	assert_saves(find(&scene, ADVICE_STOP_YIELDING), 2, 0, 2.4);
	assert_int_equal(scene.advice.count, 1);
}

static void add_rounds(struct trials *trials, uint64_t baseline_s, uint64_t long_slices_s)
{
	trials_release(trials);
	*trials = (struct trials){.sides = {{.cpus = 2}, {.cpus = 2, .slice_ns = 100 * NS_PER_MS}},
				  .side_count = 2};
	struct trial_round round = {0};
	round.sides[0].measures[TRIAL_USER_NS] = baseline_s * NS_PER_S;
	round.sides[0].measures[TRIAL_INVOLUNTARY] = 10000;
	round.sides[1].measures[TRIAL_USER_NS] = long_slices_s * NS_PER_S;
	VEC_PUSH(&trials->rounds, round);
	VEC_PUSH(&trials->rounds, round);
}

static void a_comparison_overrules_the_estimate_for_long_slices(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct advice_subject pool = pool_of(20, 90, 0, 10100);
	for (int i = 0; i < 10100; i++)
		sched_counts_add_slice(&pool.counts, NS_PER_MS);
	set_up(&scene, pool);
	assert_saves(find(&scene, ADVICE_LONGER_SLICES), 0.2, 0, 0.24);
	add_rounds(&scene.basis.trials, 20, 14);
	assert_saves(find(&scene, ADVICE_LONGER_SLICES), 3, 3, 3);
	assert_true(scene.advice.items[0].is_measured);
	add_rounds(&scene.basis.trials, 20, 20);
	assert_null(find(&scene, ADVICE_LONGER_SLICES));
}

static void only_other_programs_count_as_neighbours(void **state)
{
	(void)state;
	struct advice_subject pool = pool_of(2, 10, 0, 20000);
	pool.counts.involuntary_handoffs = 0;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool);
	scene.run.periods.items[0].usable_cores = 4;
	scene.run.own_wakeups = 10000;
	assert_saves(find(&scene, ADVICE_OWN_CPUS), 0.2, 0.16, 0.24);
	assert_int_equal(scene.advice.count, 1);
	scene.run.allowed_cpus = 4;
	assert_null(find(&scene, ADVICE_OWN_CPUS));
}

static void cheap_switching_gets_no_advice(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(2, 0, 1000, 1000));
	assert_null(find(&scene, ADVICE_SMALLER_POOL));
	assert_int_equal(scene.advice.count, 0);
}

static void a_few_switches_get_no_advice_however_short_the_run(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(1, 0, 3, 0));
	scene.basis.cpu_s = 0.001;
	scene.run.elapsed_ns = NS_PER_MS;
	assert_null(find(&scene, ADVICE_LARGER_BATCHES));
}

static void an_idle_program_gets_no_advice(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(1, 0, 10000, 0));
	assert_non_null(find(&scene, ADVICE_LARGER_BATCHES));
	scene.run.elapsed_ns = 1000 * NS_PER_S;
	assert_null(find(&scene, ADVICE_LARGER_BATCHES));
}

static void threads_that_only_start_are_no_pool_to_shrink(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(50000, 90, 0, 300000));
	assert_null(find(&scene, ADVICE_SMALLER_POOL));
}

static void threads_that_do_not_take_turns_are_not_too_many(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(20, 90, 20, 20));
	assert_null(find(&scene, ADVICE_SMALLER_POOL));
}

static void the_same_advice_for_many_pools_is_given_once(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	set_up(&scene, pool_of(3, 0, 90000, 0));
	scene.basis.pools.count = 0;
	for (int i = 0; i < 3; i++)
		VEC_PUSH(&scene.basis.pools, pool_of(1, 0, 30000, 0));
	assert_null(find(&scene, ADVICE_LARGER_BATCHES)->subject.name);
	assert_int_equal(scene.advice.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crowded_pool_is_cut_to_the_cores),
		cmocka_unit_test(threads_that_sleep_are_not_too_many),
		cmocka_unit_test(a_pool_keeps_the_threads_that_cover_its_io),
		cmocka_unit_test(spinning_is_expected_to_go_and_other_kernel_time_may),
		cmocka_unit_test(memory_that_would_come_to_fit_the_cache_widens_the_interval),
		cmocka_unit_test(small_pools_can_be_too_many_together),
		cmocka_unit_test(no_saving_exceeds_the_cpu_time),
		cmocka_unit_test(yields_are_not_helped_by_long_slices),
		cmocka_unit_test(a_comparison_overrules_the_estimate_for_long_slices),
		cmocka_unit_test(only_other_programs_count_as_neighbours),
		cmocka_unit_test(cheap_switching_gets_no_advice),
		cmocka_unit_test(an_idle_program_gets_no_advice),
		cmocka_unit_test(threads_that_only_start_are_no_pool_to_shrink),
		cmocka_unit_test(threads_that_do_not_take_turns_are_not_too_many),
		cmocka_unit_test(the_same_advice_for_many_pools_is_given_once),
		cmocka_unit_test(a_few_switches_get_no_advice_however_short_the_run),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
