#include "support.h"

#include "analysis/sched/demand.h"
#include "analysis/sched/pools.h"
#include "base/clock.h"
#include "sched/bursts.h"
#include "sched/ledger.h"
#include "sched/totals.h"

enum {
	THREADS = 5,
	CPUS = 2,
};

#define START_NS (1000 * NS_PER_S)

/// Its times are in microseconds from the start.
struct scene {
	struct ledger ledger;
	struct sampled_thread threads[THREADS];
};

static void scene_release(struct scene *scene)
{
	ledger_release(&scene->ledger);
}

static uint64_t at(uint64_t time_us)
{
	return START_NS + time_us * NS_PER_US;
}

static struct account *begin(struct scene *scene, enum account_state state, uint64_t time_us)
{
	uint32_t serial = (uint32_t)scene->ledger.accounts.count;
	if (serial == 0)
		ledger_open(&scene->ledger, START_NS);
	scene->threads[serial] = (struct sampled_thread){.serial = serial, .pid = 1};
	return ledger_begin_thread(&scene->ledger, &scene->threads[serial], state, at(time_us));
}

static void run(struct scene *scene, struct account *account, int cpu, uint64_t time_us)
{
	ledger_take_switch(&scene->ledger, account, cpu,
			   &(struct perf_switch){.time_ns = at(time_us)});
}

static void leave(struct scene *scene, struct account *account, int cpu, uint64_t time_us,
		  bool is_preempted)
{
	const struct perf_switch change = {
		.time_ns = at(time_us), .is_out = true, .is_preempted = is_preempted};
	ledger_take_switch(&scene->ledger, account, cpu, &change);
}

static void read_waiting(struct account *account, uint64_t time_us, uint64_t waiting_us)
{
	ledger_take_reading(account, (struct wait_reading){at(time_us), at(time_us + 5),
							   waiting_us * NS_PER_US});
}

static void finish(struct scene *scene, uint64_t time_us)
{
	ledger_close(&scene->ledger, at(time_us));
	while (scene->ledger.live.count > 0)
		ledger_end_thread(&scene->ledger, scene->ledger.live.items[0], UINT64_MAX);
	ledger_settle(&scene->ledger);
}

static void assert_times(const struct account *account, uint64_t running_us, uint64_t waiting_us,
			 uint64_t blocked_us, uint64_t unknown_us)
{
	assert_int_equal(account->counts.running_ns, running_us * NS_PER_US);
	assert_int_equal(account->counts.waiting_ns, waiting_us * NS_PER_US);
	assert_int_equal(account->counts.blocked_ns, blocked_us * NS_PER_US);
	assert_int_equal(account->counts.unknown_ns, unknown_us * NS_PER_US);
}

static void a_handoff_counts_once_and_an_idle_cpu_is_no_thread(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *first = begin(&scene, STATE_RUNNING, 0);
	struct account *second = begin(&scene, STATE_WAITING, 100);
	struct account *asleep = begin(&scene, STATE_FOUND_BLOCKED, 0);
	leave(&scene, first, 0, 1000, true);
	run(&scene, second, 0, 1002);
	leave(&scene, second, 0, 1500, false);
	run(&scene, first, 1, 1700);
	finish(&scene, 2000);

	assert_times(first, 1300, 700, 0, 0);
	assert_times(second, 500, 900, 500, 0);
	assert_times(asleep, 0, 0, 2000, 0);
	assert_int_equal(scene.ledger.switches, 2);
	assert_true(first->counts.involuntary == 1 && first->counts.involuntary_handoffs == 1);
	assert_true(second->counts.voluntary == 1 && second->counts.voluntary_handoffs == 0);
	assert_true(first->counts.migrations == 1 && second->counts.migrations == 0);
	assert_int_equal(first->counts.longest_slice_ns, 1000 * NS_PER_US);
	assert_int_equal(first->slice.absence, ABSENCE_PREEMPTED);
}

static void readings_split_sleeps_and_guide_the_estimate_of_the_rest(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *thread = begin(&scene, STATE_WAITING, 0);
	run(&scene, thread, 0, 50);
	leave(&scene, thread, 0, 100, false);
	run(&scene, thread, 0, 1100);
	read_waiting(thread, 1150, 50 + 250);
	leave(&scene, thread, 0, 1200, false);
	run(&scene, thread, 0, 1600);
	finish(&scene, 1700);
	assert_times(thread, 250, 50 + 250 + 100, 750 + 300, 0);
	assert_int_equal(thread->counts.estimated_waiting_ns, 100 * NS_PER_US);
	assert_int_equal(thread->counts.unread_wakeups, 1);
}

static void a_long_last_sleep_is_not_taken_for_a_long_wait(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *thread = begin(&scene, STATE_RUNNING, 0);
	read_waiting(thread, 10, 7000);
	leave(&scene, thread, 0, 100, false);
	run(&scene, thread, 0, 300);
	read_waiting(thread, 310, 7000 + 100);
	leave(&scene, thread, 0, 400, false);
	run(&scene, thread, 0, 1000400);
	finish(&scene, 1000500);
	assert_times(thread, 300, 200, 1000000, 0);
}

static void a_reading_that_races_with_a_switch_is_dropped(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *thread = begin(&scene, STATE_WAITING, 0);
	run(&scene, thread, 0, 0);
	leave(&scene, thread, 0, 100, false);
	run(&scene, thread, 0, 600);
	leave(&scene, thread, 0, 700, true);
	read_waiting(thread, 1698, 1000);
	run(&scene, thread, 0, 1700);
	finish(&scene, 1800);
	assert_times(thread, 300, 1000, 500, 0);
}

static void time_between_lost_records_is_unknown(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *thread = begin(&scene, STATE_RUNNING, 0);
	run(&scene, thread, 0, 300);
	leave(&scene, thread, 0, 400, false);
	leave(&scene, thread, 0, 900, false);
	finish(&scene, 1000);
	assert_times(thread, 100, 0, 100, 800);
}

static void a_thread_whose_end_was_lost_does_not_run_on(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *lost = begin(&scene, STATE_WAITING, 0);
	struct account *next = begin(&scene, STATE_WAITING, 0);
	run(&scene, lost, 0, 100);
	run(&scene, next, 0, 300);
	finish(&scene, 1000);
	assert_times(lost, 0, 100, 0, 900);
	assert_times(next, 700, 300, 0, 0);
}

static void any_records_add_up_in_each_thread_and_over_time(void **state)
{
	(void)state;
	for (uint64_t seed = 1, round = 0; round < 50; round++) {
		AUTO(scene_release) struct scene scene = {0};
		for (size_t i = 0; i < THREADS; i++)
			begin(&scene, (enum account_state)i, 0);
		uint64_t time_us = 0;
		for (int step = 0; step < 500; step++) {
			time_us += test_random(&seed, UINT64_C(2) << test_random(&seed, 20));
			struct account *account =
				scene.ledger.live.items[test_random(&seed, THREADS)];
			uint64_t choice = test_random(&seed, 5);
			int cpu = (int)test_random(&seed, CPUS);
			if (choice < 2)
				run(&scene, account, cpu, time_us);
			else if (choice < 4)
				leave(&scene, account, cpu, time_us, choice == 2);
			else
				read_waiting(account, time_us, test_random(&seed, time_us + 1));
		}
		finish(&scene, time_us);

		AUTO(sched_run_release)
		struct sched_run whole = {.elapsed_ns = time_us * NS_PER_US};
		VEC_FOREACH(account, &scene.ledger.accounts) {
			assert_int_equal(sched_counts_whole_ns(&(*account)->counts),
					 whole.elapsed_ns);
			assert_true((*account)->counts.blocked_ns <= whole.elapsed_ns);
			sched_counts_add(&whole.all, &(*account)->counts);
		}
		timeline_finish(&scene.ledger.timeline, &whole);
		struct sched_period sum = {0};
		VEC_FOREACH(period, &whole.periods) {
			assert_true(period->running_ns <= THREADS * whole.period_ns);
			sum.running_ns += period->running_ns;
			sum.waiting_ns += period->waiting_ns;
			sum.switches += period->switches;
		}
		assert_in_range(whole.periods.count, MOST_SCHED_PERIODS / 2, MOST_SCHED_PERIODS);
		assert_int_equal(sum.running_ns, whole.all.running_ns);
		assert_int_equal(sum.waiting_ns, whole.all.waiting_ns);
		assert_int_equal(sum.switches, sched_counts_switches(&whole.all));
	}
}

static void looks_book_what_a_thread_did_before_it_was_found(void **state)
{
	(void)state;
	AUTO(scene_release) struct scene scene = {0};
	struct account *thread = begin(&scene, STATE_FOUND_BLOCKED, 900);
	struct sched_counts totals = {
		.running_ns = 300 * NS_PER_US, .waiting_ns = 200 * NS_PER_US, .voluntary = 4};
	ledger_take_look(&scene.ledger, thread, &totals, at(1000));
	assert_times(thread, 300, 200, 0, 0);
	totals.running_ns += 100 * NS_PER_US;
	ledger_take_look(&scene.ledger, thread, &totals, at(2000));
	assert_times(thread, 400, 200, 900, 0);
	assert_int_equal(thread->counts.voluntary, 4);
}

static void threads_beyond_the_limit_share_an_account(void **state)
{
	(void)state;
	AUTO(ledger_release) struct ledger ledger = {0};
	ledger_open(&ledger, START_NS);
	for (uint32_t serial = 0; serial < MOST_ACCOUNTS + 3; serial++) {
		struct sampled_thread thread = {.serial = serial};
		ledger_end_thread(&ledger,
				  ledger_begin_thread(&ledger, &thread, STATE_RUNNING, at(serial)),
				  at(serial + 1));
	}
	assert_int_equal(ledger.overflow_threads, 3);
	assert_int_equal(ledger.overflow.running_ns, 3 * NS_PER_US);
	assert_int_equal(ledger.peak_threads, 1);
}

/// Of ten seconds on one CPU.
static double sampled_share(uint64_t switches_per_s, uint64_t timed_switches_per_s)
{
	struct bursts bursts = {.frequency_hz = 3000, .has_budget = true};
	struct burst_totals totals = {0};
	const uint64_t steps_per_s = 100;
	for (uint64_t step = 0; step < 10 * steps_per_s; step++) {
		totals.running_ns += NS_PER_S / steps_per_s;
		totals.switches += switches_per_s / steps_per_s;
		totals.timed_switches += timed_switches_per_s / steps_per_s;
		bursts_advance(&bursts, totals, totals.running_ns);
	}
	bursts_finish(&bursts, totals);
	return (double)bursts.sampled.running_ns / (double)totals.running_ns;
}

static void sampling_pauses_as_watching_costs_more(void **state)
{
	(void)state;
	assert_true(sampled_share(2000, 500) == 1);
	assert_in_range((int)(100 * sampled_share(10000, 0)), 45, 55);
	assert_true(sampled_share(30000, 0) == 1);
	assert_in_range((int)(100 * sampled_share(10000, 10000)), 11, 16);
	assert_in_range((int)(100 * sampled_share(1000000, 1000000)), 9, 11);
}

static void add_thread(struct profile *profile, struct sched_run *whole, const char *name,
		       const char *program, uint64_t start_ns)
{
	struct sched_thread thread = {
		profile_add_thread(profile, (struct thread){.name = name, .program = program}),
		start_ns,
		{.running_ns = 10, .voluntary = 1}};
	sched_counts_add_slice(&thread.counts, 5 * NS_PER_US);
	VEC_PUSH(&whole->threads, thread);
}

static void pools_of_a_stored_run_differ_in_more_than_the_last_number(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile profile = {0};
	AUTO(sched_run_release) struct sched_run stored = {.usable_cores = 1.5};
	add_thread(&profile, &stored, "pool-1-job-9", "app", 0);
	add_thread(&profile, &stored, "pool-1-job-10", "app", 5);
	add_thread(&profile, &stored, "pool-1-job-11", "app", 10);
	add_thread(&profile, &stored, "pool-2-job-1", "app", 0);
	add_thread(&profile, &stored, "pool-2-job-1", "other", 0);
	AUTO(sched_run_release) struct sched_run loaded = {0};
	assert_false(sched_run_load(&profile, &loaded));
	VEC_PUSH(&stored.periods, (struct sched_period){0});
	sched_run_store(&stored, &profile);
	assert_true(sched_run_load(&profile, &loaded) && loaded.usable_cores == 1.5);
	assert_memory_equal(&loaded.threads.items[1].counts, &stored.threads.items[1].counts,
			    sizeof(struct sched_counts));

	AUTO(thread_pools_release) thread_pool_list pools = thread_pools(&profile, &loaded);
	assert_int_equal(pools.count, 3);
	assert_string_equal(pools.items[0].name, "pool-1-job-*");
	assert_true(pools.items[0].counts.voluntary == 3 && pools.items[0].peak_threads == 2);
	assert_string_equal(pools.items[1].name, "pool-2-job-1");
	assert_in_range(sched_counts_slice_quantile_ns(&loaded.all, 0.5), 4000, 5000);
}

static void cpu_time_outside_the_records_goes_to_those_that_woke_an_idle_cpu(void **state)
{
	(void)state;
	struct sched_thread threads[] = {
		{.counts = {.running_ns = 5000,
			    .blocked_ns = 90000,
			    .voluntary = 12,
			    .voluntary_handoffs = 2}},
		{.counts = {.running_ns = 5000,
			    .blocked_ns = 90000,
			    .voluntary = 8,
			    .voluntary_handoffs = 8}},
	};
	struct sched_period period = {.running_ns = 10000, .switches = 20};
	struct sched_run whole = {.has_records = true,
				  .cpu_ns = 40000,
				  .threads = {threads, .count = 2},
				  .periods = {&period, .count = 1}};
	VEC_FOREACH(thread, &whole.threads)
		sched_counts_add(&whole.all, &thread->counts);
	totals_book_wakeups(&whole);
	assert_true(threads[0].counts.running_ns == 35000 && threads[0].counts.blocked_ns == 60000);
	assert_int_equal(threads[1].counts.running_ns, 5000);
	assert_true(whole.all.running_ns == 40000 && period.running_ns == 40000);
}

static enum contention contention_on_4_cores(uint64_t running, uint64_t waiting)
{
	struct sched_period period = {running * NS_PER_S, waiting * NS_PER_S, .usable_cores = 4};
	const struct sched_run whole = {
		.elapsed_ns = NS_PER_S,
		.period_ns = NS_PER_S,
		.usable_cores = 4,
		.peak_threads = 16,
		.all = {.running_ns = period.running_ns, .waiting_ns = period.waiting_ns},
		.periods = {&period, .count = 1},
	};
	return contention_of_run(&whole);
}

static void waiting_is_blamed_on_the_threads_only_if_they_outnumber_the_cores(void **state)
{
	(void)state;
	assert_int_equal(contention_on_4_cores(4, 0), CONTENTION_NONE);
	assert_int_equal(contention_on_4_cores(4, 12), CONTENTION_OWN);
	assert_int_equal(contention_on_4_cores(3, 1), CONTENTION_OWN);
	assert_int_equal(contention_on_4_cores(2, 2), CONTENTION_OTHER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_handoff_counts_once_and_an_idle_cpu_is_no_thread),
		cmocka_unit_test(readings_split_sleeps_and_guide_the_estimate_of_the_rest),
		cmocka_unit_test(a_long_last_sleep_is_not_taken_for_a_long_wait),
		cmocka_unit_test(a_reading_that_races_with_a_switch_is_dropped),
		cmocka_unit_test(time_between_lost_records_is_unknown),
		cmocka_unit_test(a_thread_whose_end_was_lost_does_not_run_on),
		cmocka_unit_test(any_records_add_up_in_each_thread_and_over_time),
		cmocka_unit_test(looks_book_what_a_thread_did_before_it_was_found),
		cmocka_unit_test(threads_beyond_the_limit_share_an_account),
		cmocka_unit_test(sampling_pauses_as_watching_costs_more),
		cmocka_unit_test(pools_of_a_stored_run_differ_in_more_than_the_last_number),
		cmocka_unit_test(cpu_time_outside_the_records_goes_to_those_that_woke_an_idle_cpu),
		cmocka_unit_test(waiting_is_blamed_on_the_threads_only_if_they_outnumber_the_cores),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
