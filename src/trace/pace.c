#include "trace/pace.h"

#include <math.h>

#include "base/clock.h"

/// What a thread loses, as measured in a virtual machine: by a sample, with the caches that it
/// leaves cold; by a stop; and at each context switch, while the kernel has a timer to set for it
/// and while it has none.
#define PERF_SAMPLE_COST_NS 14000.0
#define PTRACE_SAMPLE_COST_NS 60000.0
#define SAMPLED_SWITCH_COST_NS 5200.0
#define RESTING_SWITCH_COST_NS 1300.0

/// Of the budget: for samples at first, and in the long run.
#define FULL_SHARE 0.5
#define LOW_SHARE (1.0 / 6)
#define HIGHEST_FREQUENCY_HZ 1000.0
#define LOWEST_FREQUENCY_HZ 20.0
/// So many give a share of a half to within 2.5 points, 19 times in 20.
#define SAMPLES_AT_FULL_SPEED 1500
/// What a thread uses after its last sample is in none. Slowing down may lose this much of the
/// whole.
#define MOST_UNSAMPLED_SHARE 0.01

/// Bursts begin when the cost of switches that they could avoid is this much of the budget.
#define SWITCH_SHARE_FOR_BURSTS 0.5
/// Beyond this, most of the cost is that of switches during the rests.
#define LONGEST_STRIDE 10
/// Of a burst and its rest. A run is not cut into such pieces before it has lasted a few.
#define CYCLE_NS (100 * NS_PER_MS)
#define LEAST_AGE_FOR_BURSTS_NS (3 * CYCLE_NS)
#define WEIGHT_OF_NEWEST_RATE 0.25

static uint32_t affordable_hz(double share)
{
	return (uint32_t)fmax(fmin(share * NS_PER_S / PERF_SAMPLE_COST_NS, HIGHEST_FREQUENCY_HZ),
			      LOWEST_FREQUENCY_HZ);
}

uint32_t pace_full_frequency_hz(double budget)
{
	return affordable_hz(FULL_SHARE * budget);
}

uint32_t pace_low_frequency_hz(double budget)
{
	uint32_t frequency_hz = affordable_hz(LOW_SHARE * budget);
	return frequency_hz < pace_full_frequency_hz(budget) ? frequency_hz : 0;
}

struct pace pace_start(double budget, bool uses_ptrace)
{
	return (struct pace){.budget = budget,
			     .uses_ptrace = uses_ptrace,
			     .schedule = {.gear = PERF_GEAR_FULL, .stride = 1}};
}

uint64_t pace_count_samples(struct pace *pace, uint64_t count, uint64_t period_ns)
{
	uint64_t value_ns = period_ns * pace->schedule.stride;
	pace->samples += count;
	pace->sampled_ns += (double)value_ns;
	if (pace->schedule.stride > 1)
		pace->burst_sampled_ns += (double)value_ns;

	if (pace->uses_ptrace) {
		pace->cost_ns += (double)count * PTRACE_SAMPLE_COST_NS;
	} else {
		pace->cost_ns += (double)count * PERF_SAMPLE_COST_NS;
		pace->cost_ns += pace->switch_rate *
				 ((double)period_ns * SAMPLED_SWITCH_COST_NS +
				  (double)(value_ns - period_ns) * RESTING_SWITCH_COST_NS);
	}
	return value_ns;
}

/// Samples pick threads by their CPU time, so the plain mean of their rates is that of the program.
void pace_note_switches(struct pace *pace, uint64_t switches, uint64_t cpu_ns)
{
	if (cpu_ns > 0)
		pace->switch_rate += WEIGHT_OF_NEWEST_RATE *
				     ((double)switches / (double)cpu_ns - pace->switch_rate);
}

static uint32_t choose_stride(const struct pace *pace, uint64_t age_ns)
{
	double avoidable = pace->switch_rate * (SAMPLED_SWITCH_COST_NS - RESTING_SWITCH_COST_NS);
	if (age_ns < LEAST_AGE_FOR_BURSTS_NS || avoidable < SWITCH_SHARE_FOR_BURSTS * pace->budget)
		return 1;
	double of_samples = pace_full_frequency_hz(pace->budget) * PERF_SAMPLE_COST_NS / NS_PER_S;
	return (uint32_t)fmin(ceil((avoidable + of_samples) / (LOW_SHARE * pace->budget)),
			      LONGEST_STRIDE);
}

static bool may_slow_down(const struct pace *pace, uint64_t threads)
{
	uint32_t frequency_hz = pace_low_frequency_hz(pace->budget);
	return frequency_hz > 0 && pace->samples >= SAMPLES_AT_FULL_SPEED &&
	       (double)threads * NS_PER_S / frequency_hz <= MOST_UNSAMPLED_SHARE * pace->sampled_ns;
}

/// Rests vary in length, so that they cannot fall in step with the program.
static void begin_rest(uint64_t age_ns, struct pace_schedule *schedule)
{
	enum {
		STEPS = 997
	};
	double stretch = 0.5 + (double)(age_ns % STEPS) / STEPS;
	schedule->owed_rest_ns += (schedule->stride - 1) * (double)(age_ns - schedule->since_ns);
	schedule->gear = PERF_GEAR_OFF;
	schedule->review_ns = age_ns + (uint64_t)fmax(0, stretch * schedule->owed_rest_ns);
}

static void begin_sampling(const struct pace *pace, uint64_t age_ns, uint64_t threads,
			   struct pace_schedule *schedule)
{
	if (schedule->gear == PERF_GEAR_OFF)
		schedule->owed_rest_ns -= (double)(age_ns - schedule->since_ns);
	schedule->stride = choose_stride(pace, age_ns);
	if (schedule->stride > 1) {
		schedule->gear = PERF_GEAR_FULL;
		schedule->review_ns = age_ns + CYCLE_NS / schedule->stride;
		return;
	}
	schedule->gear = may_slow_down(pace, threads) ? PERF_GEAR_LOW : PERF_GEAR_FULL;
	schedule->has_slowed |= schedule->gear == PERF_GEAR_LOW;
	schedule->owed_rest_ns = 0;
}

struct pace_schedule pace_review(const struct pace *pace, uint64_t age_ns, uint64_t threads)
{
	struct pace_schedule schedule = pace->schedule;
	if (pace->uses_ptrace || age_ns < schedule.review_ns)
		return schedule;
	if (schedule.stride > 1 && schedule.gear != PERF_GEAR_OFF)
		begin_rest(age_ns, &schedule);
	else
		begin_sampling(pace, age_ns, threads, &schedule);
	schedule.since_ns = age_ns;
	return schedule;
}
