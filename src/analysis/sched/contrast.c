#include "analysis/sched/contrast.h"

#include "base/clock.h"
#include "base/statistics.h"

/// Sides switch alike unless one has at most this share of the other's switches.
#define ALIKE_SWITCH_SHARE 0.5
/// A run of fixed time: elapsed times agree this closely, while CPU times are this far apart.
#define FIXED_TIME_TOLERANCE 0.03
#define FIXED_TIME_CPU_CHANGE 0.25

/// Slices were cut if there are this many preemptions for each, besides a few at the start.
#define CUT_SLICE_PREEMPTIONS 5
#define STARTING_PREEMPTIONS 20

#define NO_SIDE SIZE_MAX
#define MEASURE(name) (1u << (name))

/// The mean of the sum of `measures`, less that of the side `less` in the same round.
static struct estimate mean_of(const struct trials *trials, size_t side, size_t less,
			       unsigned measures)
{
	struct moments moments = {0};
	VEC_FOREACH(round, &trials->rounds) {
		double sum = 0;
		for (size_t i = 0; i < TRIAL_MEASURE_COUNT; i++) {
			if (!(measures & MEASURE(i)))
				continue;
			sum += (double)round->sides[side].measures[i];
			sum -= less == NO_SIDE ? 0 : (double)round->sides[less].measures[i];
		}
		moments_add(&moments, sum);
	}
	struct estimate mean = moments_estimate(&moments);
	if (less == NO_SIDE)
		mean.low = fmax(mean.low, 0);
	return mean;
}

static struct estimate seconds_of(const struct trials *trials, size_t side, size_t less,
				  unsigned measures)
{
	return estimate_times(mean_of(trials, side, less, measures), 1.0 / NS_PER_S);
}

static struct trial_figures figures_of(const struct trials *trials, size_t side, size_t less)
{
	return (struct trial_figures){
		.elapsed_s = seconds_of(trials, side, less, MEASURE(TRIAL_ELAPSED_NS)),
		.user_s = seconds_of(trials, side, less, MEASURE(TRIAL_USER_NS)),
		.system_s = seconds_of(trials, side, less, MEASURE(TRIAL_SYSTEM_NS)),
		.cpu_s = seconds_of(trials, side, less,
				    MEASURE(TRIAL_USER_NS) | MEASURE(TRIAL_SYSTEM_NS)),
		.voluntary = mean_of(trials, side, less, MEASURE(TRIAL_VOLUNTARY)),
		.involuntary = mean_of(trials, side, less, MEASURE(TRIAL_INVOLUNTARY)),
		.switches = mean_of(trials, side, less,
				    MEASURE(TRIAL_VOLUNTARY) | MEASURE(TRIAL_INVOLUNTARY)),
	};
}

struct trial_figures trials_mean(const struct trials *trials, size_t side)
{
	return figures_of(trials, side, NO_SIDE);
}

/// The extremes of the quotient over both intervals. That of `switches` does not hold 0.
static struct estimate cost_per_switch(struct estimate cpu_s, struct estimate switches)
{
	if (switches.value < 0) {
		cpu_s = estimate_times(cpu_s, -1);
		switches = estimate_times(switches, -1);
	}
	if (!(cpu_s.low > 0))
		return NO_ESTIMATE;
	return (struct estimate){cpu_s.value / switches.value, cpu_s.low / switches.high,
				 cpu_s.high / switches.low};
}

static bool slices_were_cut(const struct trials *trials, size_t side)
{
	double slice_s = (double)trials->sides[side].slice_ns / NS_PER_S;
	struct trial_figures mean = trials_mean(trials, side);
	// Each wake-up may preempt a thread, however long its slice.
	return slice_s > 0 &&
	       mean.involuntary.value - mean.voluntary.value >
		       CUT_SLICE_PREEMPTIONS * mean.cpu_s.value / slice_s + STARTING_PREEMPTIONS;
}

struct side_contrast trials_contrast(const struct trials *trials, size_t side)
{
	struct trial_figures baseline = trials_mean(trials, 0);
	struct trial_figures change = figures_of(trials, side, 0);
	double before = baseline.switches.value;
	double after = before + change.switches.value;
	bool alike = estimate_holds(change.switches, 0) ||
		     fmin(before, after) > ALIKE_SWITCH_SHARE * fmax(before, after);

	// A program that mostly sleeps takes the same time however its CPU time changes.
	double more_cpu_s = baseline.cpu_s.value + fmax(change.cpu_s.value, 0);
	bool is_busy = more_cpu_s > baseline.elapsed_s.value;
	double elapsed_change_s = fmax(-change.elapsed_s.low, change.elapsed_s.high);
	bool fixed_time = is_busy &&
			  elapsed_change_s < FIXED_TIME_TOLERANCE * baseline.elapsed_s.value &&
			  fabs(change.cpu_s.value) > FIXED_TIME_CPU_CHANGE * more_cpu_s;
	return (struct side_contrast){
		.change = change,
		.switches_alike = alike,
		.switch_cost_s = alike || fixed_time
					 ? NO_ESTIMATE
					 : cost_per_switch(change.cpu_s, change.switches),
		.slices_were_cut = slices_were_cut(trials, side),
		.runs_for_fixed_time = fixed_time,
	};
}
