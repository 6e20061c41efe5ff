#include "sched/pricing.h"

#include <sys/param.h>

#include "base/statistics.h"

/// By what share each way of reading a loop's speed may be wrong, however many samples it has.
static const double method_errors[SPEED_METHOD_COUNT] = {
	[SPEED_BY_MIX] = 0.5,
	[SPEED_BY_COUNTER] = 0.35,
	[SPEED_BY_WORK] = 0.35,
};
/// The mix also shifts a little with the code that runs around a stretch, as a share of CPU time.
#define MIX_ERROR_SHARE 0.03
/// Threads that lose this much at each switch have turned over the caches nearest the core, and a
/// switch then takes twice as long as calibrated.
#define CACHE_TURNOVER_S 5e-6
#define OVERHEAD_ERROR 0.5
/// With more of the CPU time than this in doubt, the indirect cost is a lower bound.
#define DOUBTFUL_SHARE 0.1
/// Time in the kernel that exceeds the calibrated cost by up to this share is all switching. From
/// twice that on, none of the excess is.
#define ALL_SWITCHING_EXCESS 0.35
/// Without samples, the kernel's ticks tell its time, and give up to this much of a switch to the
/// program: the way out of the system call.
#define USER_PART_OF_SWITCH 0.35
/// The most that refilling the caches is taken to cost at one switch.
#define LONGEST_REFILL_S ((double)WARMUP_HORIZON_NS / NS_PER_S)

enum {
	/// What a thread fetches at random in a time slice of 3 ms, at 90 ns a line.
	SLICE_REFILL_BYTES = 2 << 20,
	/// With fewer ticks, the kernel's split of the CPU time is too coarse to check against.
	MIN_SPLIT_CPU_NS = 400 * NS_PER_MS,
};

static double seconds(double time_ns)
{
	return time_ns / NS_PER_S;
}

uint64_t pricing_thread_count(const struct sched_run *run)
{
	// The count of threads that would share the switches equally with the same concentration.
	double sum = 0;
	double squares = 0;
	VEC_FOREACH(thread, &run->threads) {
		double switches = (double)sched_counts_switches(&thread->counts);
		sum += switches;
		squares += switches * switches;
	}
	return squares > 0 ? MIN((uint64_t)round(sum * sum / squares), run->peak_threads) : 1;
}

static double sampling_scale(const struct sched_run *run)
{
	return run->sampled_running_ns
		       ? fmax(1, (double)run->all.running_ns / (double)run->sampled_running_ns)
		       : 1;
}

/// The share of the time between two samples that is left to the program.
static double share_left(const struct calibration *calibration, uint64_t period_ns)
{
	const double least = 0.25;
	return period_ns ? fmax(least, 1 - calibration->sample_ns / (double)period_ns) : 1;
}

/// Without records, it is likely where threads wait for a CPU that one is ready to take over.
static double handoff_share(const struct sched_run *run)
{
	const struct sched_counts *all = &run->all;
	if (run->has_records)
		return all->voluntary ? (double)all->voluntary_handoffs / (double)all->voluntary
				      : 0;
	return all->running_ns ? fmin(1, (double)all->waiting_ns / (double)all->running_ns) : 0;
}

static void count_kinds(const struct sched_run *run, const struct calibration *calibration,
			struct sched_costs *costs)
{
	double handoffs = round(handoff_share(run) * (double)run->voluntary);
	costs->kinds[SWITCH_PREEMPTED].switches = (double)run->involuntary;
	costs->kinds[SWITCH_BLOCKED].switches = handoffs;
	costs->kinds[SWITCH_TO_IDLE].switches = (double)run->voluntary - handoffs;
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++)
		costs->kinds[kind].each_ns = calibration->switch_ns[kind];
	costs->was_calibrated_busy = calibration->was_busy;
	costs->calibration_threads = (double)calibration->thread_count;
}

static struct estimate calibrated_direct_s(const struct sched_run *run,
					   const struct sched_costs *costs)
{
	struct estimate blocked = costs->kinds[SWITCH_BLOCKED].each_ns;
	struct estimate idle = costs->kinds[SWITCH_TO_IDLE].each_ns;
	struct estimate sum = {0};
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++) {
		struct estimate each = costs->kinds[kind].each_ns;
		// The CPU may have gone to another program, which is no dearer than a handoff.
		if (kind == SWITCH_TO_IDLE)
			each.low = fmin(each.low, blocked.low);
		if (kind == SWITCH_BLOCKED && !run->has_records)
			each.high = fmax(each.high, idle.high);
		each = estimate_times(each, seconds(costs->kinds[kind].switches));
		sum = (struct estimate){sum.value + each.value, sum.low + each.low,
					sum.high + each.high};
	}
	return sum;
}

/// What the samples' timer added to the switches.
static double timer_overhead_ns(const struct sched_run *run, const struct calibration *calibration)
{
	double timed = (double)run->sampled_timed_switches;
	double to_idle = (1 - handoff_share(run)) * (double)run->voluntary / sampling_scale(run);
	to_idle = fmin(timed, to_idle);
	return to_idle * calibration->timer_ns[SWITCH_TO_IDLE] +
	       (timed - to_idle) * calibration->timer_ns[SWITCH_PREEMPTED];
}

static double switch_overhead_s(const struct sched_run *run, const struct calibration *calibration,
				const struct sched_costs *costs)
{
	double total_ns = timer_overhead_ns(run, calibration);
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++)
		total_ns += costs->kinds[kind].switches * calibration->record_ns[kind];
	return seconds(total_ns);
}

double pricing_sample_s(const struct sched_run *run, const struct calibration *calibration,
			uint64_t period_ns)
{
	double left = share_left(calibration, period_ns);
	double sampled_ns = (double)run->sampled_running_ns * left;
	if (sampled_ns == 0)
		return 0;
	// In the pauses, the program had neither samples nor their timer to slow it.
	double unhindered_ns =
		fmax(sampled_ns - timer_overhead_ns(run, calibration), sampled_ns / 4);
	double paused_ns = fmax(0, (double)run->all.running_ns - (double)run->sampled_running_ns);
	return seconds((double)period_ns) * left * (1 + paused_ns / unhindered_ns);
}

/// The time in which the program's own code did not run, less what samples took. It is NaN where
/// nothing tells.
static struct estimate outside_own_code_s(const struct sched_run *run,
					  const struct indirect_loss *loss, double sample_s,
					  double cpu_s)
{
	if (run->has_records && run->sampled_running_ns > 0 && sample_s > 0) {
		double own_samples = (double)run->point_samples - loss->after_system_calls;
		double outside_s = fmax(0, cpu_s - own_samples * sample_s);
		double variance = fmin(own_samples, outside_s / sample_s) + 1;
		return estimate_around(outside_s, NORMAL_95_PERCENT * sqrt(variance) * sample_s);
	}
	if (run->user_ns + run->system_ns < MIN_SPLIT_CPU_NS)
		return NO_ESTIMATE;
	double system_s = seconds((double)run->system_ns);
	return (struct estimate){system_s, system_s, system_s / (1 - USER_PART_OF_SWITCH)};
}

/// How much more than calibrated the switches took, watched as they were. They cannot have taken
/// more than the kernel did. And where they account for nearly all of that, the rest is more likely
/// theirs than other work.
static double kernel_excess_s(struct estimate kernel_s, double calibrated_s)
{
	if (isnan(kernel_s.value))
		return 0;
	if (kernel_s.high < calibrated_s)
		return kernel_s.high - calibrated_s;
	double excess_s = kernel_s.low - calibrated_s;
	return fmax(0, fmin(excess_s, 2 * ALL_SWITCHING_EXCESS * calibrated_s - excess_s));
}

/// Threads that queue for the cores, each with more data than a time slice can fetch, and together
/// with more than the last cache holds, look level at the end of a slice without being warm.
static bool outgrows_slices(const struct sched_run *run)
{
	return run->cache_bytes > 0 && run->peak_memory_bytes > run->cache_bytes &&
	       run->peak_memory_bytes / MAX(run->peak_threads, 1) > SLICE_REFILL_BYTES &&
	       run->all.waiting_ns > run->all.running_ns;
}

/// A new thread warms up once even if it is never switched.
static double avoidable_share(const struct sched_run *run)
{
	double starts = 0;
	VEC_FOREACH(thread, &run->threads)
		starts += thread->start_ns > 0;
	double switches = (double)(run->voluntary + run->involuntary);
	return starts > 0 ? switches / (switches + starts) : 1;
}

static void price_indirect(const struct sched_run *run, const struct indirect_loss *loss,
			   double sample_s, struct sched_costs *costs)
{
	double method_error_s = 0;
	for (size_t method = 0; method < SPEED_METHOD_COUNT; method++) {
		costs->by_speed_method_s[method] = fmax(0, loss->by_method[method]) * sample_s;
		method_error_s += method_errors[method] * costs->by_speed_method_s[method];
	}
	method_error_s = fmax(method_error_s, fmin(costs->by_speed_method_s[SPEED_BY_MIX],
						   MIX_ERROR_SHARE * costs->cpu_s));
	double switches = 0;
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++)
		switches += costs->kinds[kind].switches;
	double most_s =
		fmax(0, fmin(costs->cpu_s - costs->direct_s.value, switches * LONGEST_REFILL_S));

	costs->never_warm_s = loss->never_warm * sample_s;
	if (outgrows_slices(run))
		costs->never_warm_s =
			fmax(loss->never_warm, loss->at_accesses - loss->loss.samples) * sample_s;
	costs->work_samples = loss->work_samples;
	costs->not_compared_s = loss->not_compared * sample_s;
	double doubtful_s = costs->method == INDIRECT_UNKNOWN
				    ? most_s
				    : fmin(costs->never_warm_s + costs->not_compared_s, most_s);
	costs->is_lower_bound =
		costs->method == INDIRECT_UNKNOWN || doubtful_s > DOUBTFUL_SHARE * costs->cpu_s;

	double value_s =
		fmin(fmax(0, loss->loss.samples * sample_s) * avoidable_share(run), most_s);
	double noise_s = student_factor(WARMUP_FOLDS - 1) * sqrt(loss->loss.variance) * sample_s;
	double margin_s = hypot(noise_s, method_error_s);
	costs->indirect_s = (struct estimate){value_s, fmax(0, value_s - margin_s),
					      fmin(value_s + margin_s + doubtful_s, most_s)};
	// A bound must hold, so it is the low end.
	if (costs->is_lower_bound)
		costs->indirect_s.value = costs->indirect_s.low;
}

/// The kernel's code and data go cold along with the program's, which the calibration's do not.
/// That can be no more than the time in the kernel that the direct cost leaves unexplained.
static void add_cold_kernel(const struct sched_run *run, struct sched_costs *costs)
{
	double switches = (double)(run->voluntary + run->involuntary);
	struct estimate *indirect_s = &costs->indirect_s;
	if (switches == 0 || costs->is_lower_bound)
		return;
	double spare_s = fmax(0, costs->kernel_s - costs->direct_s.value);
	double coldness = fmin(1, indirect_s->value / switches / CACHE_TURNOVER_S);
	costs->cold_kernel_s = fmin(spare_s, coldness * costs->direct_s.value);
	indirect_s->value += costs->cold_kernel_s;
	indirect_s->high += indirect_s->high > 0 ? fmin(spare_s, costs->direct_s.value) : 0;
}

struct sched_costs pricing_find_costs(const struct sched_run *run,
				      const struct calibration *calibration,
				      const struct indirect_loss *loss, uint64_t period_ns)
{
	struct sched_costs costs = {.method = run->point_samples ? INDIRECT_BY_WARMUP
								 : INDIRECT_UNKNOWN};
	count_kinds(run, calibration, &costs);
	struct estimate direct_s = calibrated_direct_s(run, &costs);
	double switching_s = switch_overhead_s(run, calibration, &costs);
	double watched_s = seconds((double)run->cpu_ns);
	// The timer fires in the kernel too, where it takes no sample.
	double sampling_s =
		seconds((double)run->sampled_running_ns) *
			(1 - share_left(calibration, period_ns)) +
		seconds(((double)run->stack_samples + loss->work_samples) * calibration->sample_ns);
	sampling_s = fmin(sampling_s, watched_s);

	double sample_s = pricing_sample_s(run, calibration, period_ns);
	struct estimate kernel_s = outside_own_code_s(run, loss, sample_s, watched_s - sampling_s);
	double calibrated_s = direct_s.value + switching_s;
	double excess_s = fmin(kernel_excess_s(kernel_s, calibrated_s),
			       watched_s - sampling_s - calibrated_s);
	// Watching is calibrated with warm caches and nobody reading, so an excess is its own
	// first. What is left is the drift of the machine's speed, which affects both alike.
	double absorbed_s = fmin(fmax(0, excess_s), OVERHEAD_ERROR * (switching_s + sampling_s));
	costs.kernel_factor = calibrated_s > 0 ? 1 + (excess_s - absorbed_s) / calibrated_s : 1;
	switching_s = switching_s * costs.kernel_factor + absorbed_s;
	costs.kernel_s = fmax(0, kernel_s.value - switching_s);
	costs.overhead_s = estimate_around(switching_s + sampling_s,
					   OVERHEAD_ERROR * (switching_s + sampling_s));
	costs.cpu_s = fmax(0, watched_s - costs.overhead_s.value);

	costs.direct_s = estimate_times(direct_s, costs.kernel_factor);
	costs.direct_s.low = fmin(costs.direct_s.low, direct_s.value);
	costs.direct_s.high = fmax(costs.direct_s.value, fmin(costs.direct_s.high, costs.cpu_s));
	price_indirect(run, loss, sample_s, &costs);
	add_cold_kernel(run, &costs);
	sched_costs_add_up(&costs);
	return costs;
}
