#include "support.h"

#include "sched/pricing.h"

#define PERIOD_NS 250000
#define TOLERANCE 1e-4

static const struct calibration calibration = {
	.thread_count = 8,
	.switch_ns = {[SWITCH_PREEMPTED] = {2000, 1800, 2200},
		      [SWITCH_BLOCKED] = {4000, 3600, 4400},
		      [SWITCH_TO_IDLE] = {10000, 9000, 11000}},
	.record_ns = {1000, 1000, 1000},
	.timer_ns = {5000, 5000, 3000},
	.sample_ns = 5000,
};

/// Ten seconds, of which samples take 0.2 and records 0.06. The switches cost 0.22 as calibrated.
static struct sched_run run_with_kernel_time(double kernel_s)
{
	return (struct sched_run){
		.has_records = true,
		.voluntary = 30000,
		.involuntary = 30000,
		.cpu_ns = 10 * NS_PER_S,
		.sampled_running_ns = 10 * NS_PER_S,
		.point_samples = (uint64_t)((9.8 - kernel_s) / 245e-6),
		.all = {.running_ns = 10 * NS_PER_S,
			.voluntary = 30000,
			.voluntary_handoffs = 23333},
	};
}

static struct sched_costs price(struct sched_run run, struct indirect_loss loss)
{
	return pricing_find_costs(&run, &calibration, &loss, PERIOD_NS);
}

static struct indirect_loss loss_of(double samples)
{
	return (struct indirect_loss){
		.loss = {.is_known = true, .samples = samples, .variance = 100},
		.by_method[SPEED_BY_COUNTER] = samples};
}

static void direct_cost_indirect_cost_and_overhead_are_apart(void **state)
{
	(void)state;
	struct sched_costs costs = price(run_with_kernel_time(3), loss_of(4000));
	assert_float_equal(costs.direct_s.value, 0.22, TOLERANCE);
	assert_float_equal(costs.indirect_s.value, 4000 * 245e-6 + 0.22, TOLERANCE);
	assert_float_equal(costs.total_s.value, 1.42, TOLERANCE);
	assert_float_equal(costs.overhead_s.value, 0.26, TOLERANCE);
	assert_float_equal(costs.cpu_s, 9.74, TOLERANCE);
	assert_float_equal(costs.kernel_s, 2.94, 0.001);
	assert_false(costs.is_lower_bound);
	assert_true(costs.total_s.low < 1.05 && costs.total_s.high > 1.6);
}

static void switching_cannot_cost_more_than_the_kernel_took(void **state)
{
	(void)state;
	struct sched_costs costs = price(run_with_kernel_time(0.14), loss_of(0));
	assert_true(costs.kernel_factor > 0.5 && costs.kernel_factor < 0.55);
	assert_float_equal(costs.direct_s.value, 0.22 * costs.kernel_factor, TOLERANCE);
}

static void a_little_more_kernel_time_is_overhead_and_not_the_programs_cost(void **state)
{
	(void)state;
	struct sched_costs costs = price(run_with_kernel_time(0.35), loss_of(0));
	assert_float_equal(costs.direct_s.value, 0.22, TOLERANCE);
	assert_true(costs.overhead_s.value > 0.3);
}

static void the_kernel_goes_cold_with_the_program_as_far_as_its_time_allows(void **state)
{
	(void)state;
	double half_cold = 60000 * 2.5e-6 / 245e-6;
	assert_float_equal(price(run_with_kernel_time(3), loss_of(half_cold)).cold_kernel_s, 0.11,
			   TOLERANCE);
	assert_float_equal(price(run_with_kernel_time(3), loss_of(0)).cold_kernel_s, 0, TOLERANCE);
	assert_true(price(run_with_kernel_time(0.28), loss_of(4000)).cold_kernel_s < 0.001);
}

static void samples_in_bursts_stand_for_the_pauses_too(void **state)
{
	(void)state;
	struct sched_run run = run_with_kernel_time(3);
	run.sampled_running_ns /= 4;
	run.point_samples /= 4;
	struct sched_costs costs = price(run, loss_of(1000));
	assert_float_equal(costs.indirect_s.value, 1000 * (245e-6 + 3 * 250e-6) + 0.22, TOLERANCE);
	assert_float_equal(costs.overhead_s.value, 0.05 + 0.06, TOLERANCE);
}

static void much_time_in_doubt_makes_a_lower_bound(void **state)
{
	(void)state;
	struct indirect_loss loss = loss_of(4000);
	loss.never_warm = 2000;
	struct sched_costs costs = price(run_with_kernel_time(3), loss);
	assert_false(costs.is_lower_bound);
	assert_true(costs.indirect_s.high > 6000 * 245e-6);

	loss.not_compared = 3000;
	costs = price(run_with_kernel_time(3), loss);
	assert_true(costs.is_lower_bound);
	assert_float_equal(costs.indirect_s.value, costs.indirect_s.low, TOLERANCE);
	assert_true(costs.indirect_s.high > 9000 * 245e-6);
}

static void threads_with_more_data_than_a_slice_can_fetch_give_a_lower_bound(void **state)
{
	(void)state;
	struct sched_run run = run_with_kernel_time(1);
	run.peak_threads = 64;
	run.cache_bytes = 32 << 20;
	run.all.waiting_ns = 30 * run.all.running_ns;
	struct indirect_loss loss = loss_of(4000);
	loss.at_accesses = 20000;
	run.peak_memory_bytes = 64 << 20;
	assert_false(price(run, loss).is_lower_bound);
	run.peak_memory_bytes = 256 << 20;
	assert_true(price(run, loss).is_lower_bound);
	run.all.waiting_ns = 0;
	assert_false(price(run, loss).is_lower_bound);
}

static void a_program_that_hardly_switches_is_in_no_doubt(void **state)
{
	(void)state;
	struct sched_run run = run_with_kernel_time(1);
	run.voluntary = run.involuntary = 2;
	struct sched_costs costs = price(run, (struct indirect_loss){.never_warm = 30000});
	assert_false(costs.is_lower_bound);
	assert_true(costs.total_s.high < 0.1);
}

static void a_new_threads_first_warm_up_is_not_the_fault_of_switching(void **state)
{
	(void)state;
	AUTO(sched_run_release) struct sched_run run = run_with_kernel_time(3);
	for (size_t i = 0; i < 20000; i++)
		VEC_PUSH(&run.threads, (struct sched_thread){.start_ns = 1});
	assert_float_equal(price(run, loss_of(4000)).indirect_s.value, 3000 * 245e-6 + 0.22,
			   TOLERANCE);
}

static void noise_never_makes_a_cost_negative(void **state)
{
	(void)state;
	struct sched_costs costs = price(run_with_kernel_time(3), loss_of(-50));
	assert_true(costs.indirect_s.value == 0 && costs.indirect_s.low == 0);
	assert_true(costs.indirect_s.high > 0);
}

static void without_samples_the_indirect_cost_is_unknown(void **state)
{
	(void)state;
	struct sched_run run = {.involuntary = 50000,
				.cpu_ns = NS_PER_S,
				.user_ns = NS_PER_S / 2,
				.system_ns = NS_PER_S / 2};
	struct calibration unwatched = {.switch_ns[SWITCH_PREEMPTED] = {2000, 1800, 2200}};
	struct sched_costs costs =
		pricing_find_costs(&run, &unwatched, &(struct indirect_loss){0}, 0);
	assert_int_equal(costs.method, INDIRECT_UNKNOWN);
	assert_true(costs.is_lower_bound);
	assert_float_equal(costs.total_s.value, 0.1, TOLERANCE);
	assert_float_equal(costs.total_s.high, 1, TOLERANCE);
}

static void threads_that_seldom_switch_do_not_count_as_taking_turns(void **state)
{
	(void)state;
	AUTO(sched_run_release) struct sched_run run = {.peak_threads = 1000};
	for (size_t i = 0; i < 1000; i++)
		VEC_PUSH(&run.threads,
			 (struct sched_thread){.counts.voluntary = i < 20 ? 100000 : 2});
	assert_int_equal(pricing_thread_count(&run), 20);
}

static void costs_survive_being_stored(void **state)
{
	(void)state;
	struct indirect_loss loss = loss_of(4000);
	loss.never_warm = 9000;
	struct sched_costs costs = price(run_with_kernel_time(3), loss);
	AUTO(profile_release) struct profile profile = {0};
	struct sched_costs loaded;
	assert_false(sched_costs_load(&profile, &loaded));
	sched_costs_store(&costs, &profile);
	assert_true(sched_costs_load(&profile, &loaded));
	assert_memory_equal(&loaded, &costs, offsetof(struct sched_costs, was_calibrated_busy));
	assert_true(loaded.is_lower_bound && loaded.method == INDIRECT_BY_WARMUP);
	assert_float_equal(loaded.never_warm_s, costs.never_warm_s, TOLERANCE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(direct_cost_indirect_cost_and_overhead_are_apart),
		cmocka_unit_test(switching_cannot_cost_more_than_the_kernel_took),
		cmocka_unit_test(a_little_more_kernel_time_is_overhead_and_not_the_programs_cost),
		cmocka_unit_test(the_kernel_goes_cold_with_the_program_as_far_as_its_time_allows),
		cmocka_unit_test(samples_in_bursts_stand_for_the_pauses_too),
		cmocka_unit_test(much_time_in_doubt_makes_a_lower_bound),
		cmocka_unit_test(threads_with_more_data_than_a_slice_can_fetch_give_a_lower_bound),
		cmocka_unit_test(a_program_that_hardly_switches_is_in_no_doubt),
		cmocka_unit_test(a_new_threads_first_warm_up_is_not_the_fault_of_switching),
		cmocka_unit_test(noise_never_makes_a_cost_negative),
		cmocka_unit_test(without_samples_the_indirect_cost_is_unknown),
		cmocka_unit_test(threads_that_seldom_switch_do_not_count_as_taking_turns),
		cmocka_unit_test(costs_survive_being_stored),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
