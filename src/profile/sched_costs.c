#include "profile/sched_costs.h"

#define FACT_PREFIX "sched.costs."
#define FACT_IS_LOWER_BOUND FACT_PREFIX "is_lower_bound"
#define FACT_WAS_CALIBRATED_BUSY FACT_PREFIX "was_calibrated_busy"
/// One more than the method, so that it is never absent.
#define FACT_METHOD FACT_PREFIX "method"

/// No figure of a real run comes near this.
#define LARGEST_FIGURE 1e15

/// A member that is a double.
struct figure {
	const char *fact;
	size_t offset;
};

#define FIGURE(name, member) {FACT_PREFIX name, offsetof(struct sched_costs, member)}
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a designator.
#define ESTIMATE(name, member)                                       \
	FIGURE(name, member.value), FIGURE(name ".low", member.low), \
		FIGURE(name ".high", member.high)
// NOLINTEND(bugprone-macro-parentheses)
#define KIND(name, kind)                                \
	FIGURE(name ".switches", kinds[kind].switches), \
		ESTIMATE(name ".each_ns", kinds[kind].each_ns)

static const struct figure figures[] = {
	FIGURE("cpu_s", cpu_s),
	ESTIMATE("direct_s", direct_s),
	ESTIMATE("indirect_s", indirect_s),
	ESTIMATE("total_s", total_s),
	ESTIMATE("overhead_s", overhead_s),
	KIND("preempted", SWITCH_PREEMPTED),
	KIND("blocked", SWITCH_BLOCKED),
	KIND("to_idle", SWITCH_TO_IDLE),
	FIGURE("calibration_threads", calibration_threads),
	FIGURE("kernel_s", kernel_s),
	FIGURE("kernel_factor", kernel_factor),
	FIGURE("by_mix_s", by_speed_method_s[SPEED_BY_MIX]),
	FIGURE("by_counter_s", by_speed_method_s[SPEED_BY_COUNTER]),
	FIGURE("by_work_s", by_speed_method_s[SPEED_BY_WORK]),
	FIGURE("cold_kernel_s", cold_kernel_s),
	FIGURE("work_samples", work_samples),
	FIGURE("never_warm_s", never_warm_s),
	FIGURE("not_compared_s", not_compared_s),
};

void sched_costs_add_up(struct sched_costs *costs)
{
	struct estimate direct = costs->direct_s;
	struct estimate indirect = costs->indirect_s;
	double value = direct.value + indirect.value;
	double below = hypot(direct.value - direct.low, indirect.value - indirect.low);
	double above = hypot(direct.high - direct.value, indirect.high - indirect.value);
	costs->total_s = (struct estimate){value, fmax(0, value - below),
					   fmax(value, fmin(value + above, costs->cpu_s))};
}

static void store_number(struct profile *profile, const char *name, double number)
{
	profile_set_fact(profile, (struct fact){FACT_OF_RUN, 0, name, .number = number});
}

void sched_costs_store(const struct sched_costs *costs, struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
		store_number(profile, figures[i].fact,
			     *(const double *)((const char *)costs + figures[i].offset));
	store_number(profile, FACT_IS_LOWER_BOUND, costs->is_lower_bound);
	store_number(profile, FACT_WAS_CALIBRATED_BUSY, costs->was_calibrated_busy);
	store_number(profile, FACT_METHOD, costs->method + 1);
}

bool sched_costs_load(const struct profile *profile, struct sched_costs *out)
{
	uint64_t method = profile_count(profile, FACT_OF_RUN, 0, FACT_METHOD);
	if (method == 0 || method > INDIRECT_METHOD_COUNT || profile_is_merged(profile))
		return false;
	*out = (struct sched_costs){
		.method = (enum indirect_method)(method - 1),
		.is_lower_bound = profile_count(profile, FACT_OF_RUN, 0, FACT_IS_LOWER_BOUND) > 0,
		.was_calibrated_busy =
			profile_count(profile, FACT_OF_RUN, 0, FACT_WAS_CALIBRATED_BUSY) > 0,
	};
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
		double number = profile_number(profile, FACT_OF_RUN, 0, figures[i].fact);
		*(double *)((char *)out + figures[i].offset) =
			number > 0 ? fmin(number, LARGEST_FIGURE) : 0;
	}
	return true;
}
