/// A loop's loss from how far a counter moves between neighbouring samples.
#include "base/statistics.h"
#include "sched/loop_variables.h"
#include "sched/warmup_counters.h"

/// Samples are neighbours if they are at most so many periods apart.
#define NEIGHBOUR_PERIODS 1.5
/// The share of the samples that must have a speed.
#define MIN_MEASURED_SHARE 0.6
/// The share of a register's changes that must go one way for it to be a counter.
#define MIN_ONE_WAY_SHARE 0.8
/// No step of a counter is so many times its median step.
#define MAX_STEP_FACTOR 50

static void keep_more_certain(struct warmup_loss *best, struct warmup_loss other)
{
	if (other.is_known && (!best->is_known || other.variance < best->variance))
		*best = other;
}

/// Indices in the span.
struct sample_pair {
	uint32_t earlier;
	uint32_t later;
	/// In any unit, or NaN if this pair does not tell.
	double speed;
};

typedef VEC(struct sample_pair) pair_list;

static pair_list find_pairs(struct sample_span loop, uint64_t period_ns)
{
	pair_list pairs = {0};
	AUTO(index_map_release) struct index_map latest = {0};
	for (uint32_t i = 0; i < loop.count; i++) {
		uint32_t earlier = index_map_get(&latest, loop.items[i]->slice);
		index_map_put(&latest, loop.items[i]->slice, i);
		if (earlier == NO_INDEX)
			continue;
		double periods = (double)(loop.items[i]->age_ns - loop.items[earlier]->age_ns) /
				 (double)period_ns;
		if (periods <= NEIGHBOUR_PERIODS && periods >= 1 / NEIGHBOUR_PERIODS)
			VEC_PUSH(&pairs, (struct sample_pair){earlier, i, NAN});
	}
	return pairs;
}

/// A sample's speed is the mean of those just before and after it.
static struct warmup_loss loss_from_pairs(struct sample_span loop, const pair_list *pairs)
{
	AUTO(memory_release) double *speeds = memory_new(loop.count, sizeof(*speeds));
	for (size_t i = 0; i < loop.count; i++)
		speeds[i] = NAN;
	size_t measured = 0;
	VEC_FOREACH(pair, pairs) {
		if (isnan(pair->speed))
			continue;
		double before = speeds[pair->earlier];
		measured += isnan(before) ? 2 : 1;
		speeds[pair->earlier] = isnan(before) ? pair->speed : (before + pair->speed) / 2;
		speeds[pair->later] = pair->speed;
	}
	if ((double)measured < MIN_MEASURED_SHARE * (double)loop.count)
		return (struct warmup_loss){0};
	return warmup_from_speeds(loop, speeds);
}

/// Sets the pairs' speeds from one variable. Returns false if it does not behave like a counter.
static bool read_counter(struct sample_span loop, pair_list *pairs, size_t number)
{
	AUTO(vec_release) VEC(double) steps = {0};
	const struct code_loop *code = loop_of(loop);
	size_t rises = 0;
	VEC_FOREACH(pair, pairs) {
		const struct aged_sample *earlier = loop.items[pair->earlier];
		const struct aged_sample *later = loop.items[pair->later];
		int64_t step = (int64_t)(variable_of(later, number) - variable_of(earlier, number));
		pair->speed = (double)step / (double)(later->age_ns - earlier->age_ns);
		rises += step > 0;
		if (step != 0)
			VEC_PUSH(&steps, fabs(pair->speed));
		// If anything else has changed, the loop has ended and begun again.
		if (number == code->counter.number &&
		    !has_kept_registers(earlier, later, ~code->written))
			pair->speed = NAN;
	}
	bool counts_down = 2 * rises < steps.count;
	size_t one_way = counts_down ? steps.count - rises : rises;
	if (one_way < WARMUP_MIN_SAMPLES ||
	    (double)one_way < MIN_ONE_WAY_SHARE * (double)steps.count ||
	    (number == code->counter.number && counts_down != code->counter.counts_down))
		return false;
	double limit = MAX_STEP_FACTOR * statistics_quantile(steps.items, steps.count, 0.5);
	VEC_FOREACH(pair, pairs) {
		pair->speed *= counts_down ? -1 : 1;
		if (pair->speed < 0 || pair->speed > limit)
			pair->speed = NAN;
	}
	return true;
}

struct warmup_loss warmup_pair_loss(struct sample_span loop, bool may_count_passes,
				    uint64_t period_ns)
{
	AUTO(vec_release) pair_list pairs = find_pairs(loop, period_ns);
	struct warmup_loss best = {0};
	for (size_t number = 0; number < VARIABLE_COUNT; number++)
		if (may_count(loop, may_count_passes, number) && read_counter(loop, &pairs, number))
			keep_more_certain(&best, loss_from_pairs(loop, &pairs));
	return best;
}
