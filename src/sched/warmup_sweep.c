/// A loop's loss from how long a counter stays at each value, where each slice starts at the same.
#include <string.h>
#include <sys/param.h>

#include "base/statistics.h"
#include "sched/loop_variables.h"
#include "sched/warmup_counters.h"

/// The share of the samples at each end whose counts are set aside as strays.
#define STRAY_SHARE 0.005
#define MIN_SWEEP_CORRELATION 0.25
/// The loop's own counter must follow the age so well to be read, and so well to suggest that the
/// loop runs once in a slice.
#define OWN_SWEEP_CORRELATION 0.7
#define ONE_SWEEP_CORRELATION 0.45
/// Or it must have gone on between this share of the neighbours in a slice.
#define ONE_SWEEP_SHARE 0.98
/// A part that is slower than the later ones by more than this is still cold.
#define SETTLED_PACE 1.1
#define SETTLED_SHARE 0.1
/// The time from an interrupt to its sample varies by about this much.
#define AGE_ERROR_NS 700.0

enum {
	/// A sweep is cut into so many parts of equal work, at most and at least.
	SWEEP_PARTS = 8,
	MIN_SWEEP_PARTS = 3,
	MIN_PART_SAMPLES = 8,
	/// One in so many of the ages, the oldest, is left out of their mean.
	AGE_TRIM_DIVISOR = 10,
	/// So many samples tell whether a variable follows their age.
	TRIAL_SAMPLES = 500,
};

/// The values that a counter takes in a slice.
struct sweep {
	double first;
	double step;
	size_t value_count;
	size_t part_count;
};

static uint64_t common_divisor(uint64_t left, uint64_t right)
{
	while (right != 0) {
		uint64_t rest = left % right;
		left = right;
		right = rest;
	}
	return left;
}

/// The values rise with age.
static bool find_sweep(const double *values, size_t count, struct sweep *out)
{
	AUTO(memory_release) double *sorted = memory_new(count, sizeof(*sorted));
	memcpy(sorted, values, count * sizeof(*sorted));
	statistics_quantile(sorted, count, 0);
	size_t strays = (size_t)(STRAY_SHARE * (double)count);
	double first = sorted[strays];
	double range = sorted[count - 1 - strays] - first;
	if (range == 0 || range > UINT32_MAX)
		return false;
	uint64_t step = 0;
	for (size_t i = strays; i < count - strays; i++)
		step = common_divisor((uint64_t)(sorted[i] - first), step);
	if (step == 0)
		return false;
	size_t value_count = (uint64_t)range / step + 1;
	*out = (struct sweep){first, (double)step, value_count,
			      value_count < SWEEP_PARTS ? value_count : SWEEP_PARTS};
	return true;
}

struct sweep_part {
	/// How many of the counter's values it has.
	double width;
	double in_fold[WARMUP_FOLDS];
	VEC(double) ages_ns;
	/// Their mean, give or take one standard error.
	struct estimate age_ns;
};

static size_t part_start(const struct sweep *sweep, size_t part)
{
	return (part * sweep->value_count + sweep->part_count - 1) / sweep->part_count;
}

/// Turns differ widely, and often in two groups, between which a median would jump.
static struct estimate typical_age_ns(const struct sweep_part *part)
{
	size_t count = part->ages_ns.count;
	struct estimate mean =
		statistics_mean(part->ages_ns.items, count - count / AGE_TRIM_DIVISOR);
	return estimate_around(mean.value, estimate_margin(mean) / 2);
}

static void fill_parts(struct sample_span loop, const double *values, const struct sweep *sweep,
		       struct sweep_part *parts)
{
	for (size_t part = 0; part < sweep->part_count; part++)
		parts[part].width = (double)(part_start(sweep, part + 1) - part_start(sweep, part));
	for (size_t i = 0; i < loop.count; i++) {
		double place = (values[i] - sweep->first) / sweep->step;
		if (place < 0 || place >= (double)sweep->value_count)
			continue;
		struct sweep_part *part =
			&parts[(size_t)place * sweep->part_count / sweep->value_count];
		part->in_fold[warmup_fold(loop.items[i])]++;
		VEC_PUSH(&part->ages_ns, (double)loop.items[i]->age_ns);
	}
	for (size_t part = 0; part < sweep->part_count; part++)
		parts[part].age_ns = typical_age_ns(&parts[part]);
}

static double age_step_ns(const struct sweep_part *parts, size_t first, size_t last)
{
	return parts[last].age_ns.value - parts[first].age_ns.value;
}

static double step_error_ns(const struct sweep_part *parts, size_t first, size_t last)
{
	return AGE_ERROR_NS +
	       hypot(estimate_margin(parts[first].age_ns), estimate_margin(parts[last].age_ns));
}

/// The time for one count, between the middles of two parts.
static double pace_ns(const struct sweep_part *parts, size_t first, size_t last)
{
	double width = -(parts[first].width + parts[last].width) / 2;
	for (size_t part = first; part <= last; part++)
		width += parts[part].width;
	return age_step_ns(parts, first, last) / width;
}

static bool is_slower_than_the_rest(const struct sweep_part *parts, size_t part, size_t count)
{
	return pace_ns(parts, part, part + 1) - AGE_ERROR_NS / parts[part].width >
	       SETTLED_PACE * pace_ns(parts, part + 1, count - 1);
}

/// Samples for each count, in the parts from `first` up to `end`.
static double density(const struct sweep_part *parts, size_t first, size_t end)
{
	double samples = 0;
	double width = 0;
	for (size_t part = first; part < end; part++) {
		samples += (double)parts[part].ages_ns.count;
		width += parts[part].width;
	}
	return samples / width;
}

/// By the middle of the sweep, next to nothing must be left of the first part's slowness.
static bool has_settled(const struct sweep_part *parts, size_t count)
{
	size_t middle = (count - 1) / 2;
	size_t late = count / 2 + 1;
	double warm = density(parts, late, count);
	return density(parts, middle, late) - warm <= SETTLED_SHARE * (density(parts, 0, 1) - warm);
}

/// The reference starts where the pace has settled. That is told by ages, so the noise in the
/// numbers of samples, which give the loss, has no say in it.
static struct warmup_loss loss_from_parts(const struct sweep_part *parts, size_t count)
{
	size_t cold_count = 1;
	while (cold_count + 2 < count && is_slower_than_the_rest(parts, cold_count, count))
		cold_count++;
	double widths[2] = {0};
	for (size_t part = 0; part < count; part++)
		widths[part >= cold_count] += parts[part].width;
	double losses[WARMUP_FOLDS] = {0};
	for (size_t part = 0; part < count; part++)
		for (size_t fold = 0; fold < WARMUP_FOLDS; fold++)
			losses[fold] += parts[part].in_fold[fold] *
					(part < cold_count ? 1 : -widths[0] / widths[1]);
	struct warmup_loss loss = warmup_total(losses);
	loss.has_settled = has_settled(parts, count);
	return loss;
}

/// Between the middles of two parts.
static double samples_between(const struct sweep_part *parts, size_t first, size_t last)
{
	double samples = -(double)(parts[first].ages_ns.count + parts[last].ages_ns.count) / 2;
	for (size_t part = first; part <= last; part++)
		samples += (double)parts[part].ages_ns.count;
	return samples;
}

/// Late counts are rare too if some sweeps end early. Ages tell the two apart: only if all sweeps
/// go through all parts is the time from one part to another in proportion to the samples between.
static bool do_ages_bear_out(const struct sweep_part *parts, size_t count)
{
	for (size_t part = 0; part < count; part++)
		if (parts[part].ages_ns.count < MIN_PART_SAMPLES)
			return false;
	if (parts[count / 2].age_ns.value > WARMUP_HORIZON_NS)
		return false;
	size_t last = count - 1;
	double early_samples = samples_between(parts, 0, 1);
	double late_samples = samples_between(parts, 1, last);
	double early_ns = age_step_ns(parts, 0, 1) + step_error_ns(parts, 0, 1);
	double late_ns = age_step_ns(parts, 1, last);
	// The ratio is 1 if the first part is slow, and this if it is only more often reached.
	double ratio_if_rarer = early_samples / (late_samples / (double)(last - 1));
	double ratio = (late_ns / late_samples) / (early_ns / early_samples);
	return early_ns > 0 && late_ns + step_error_ns(parts, 1, last) > 0 &&
	       ratio <= fmax(AGREEMENT, sqrt(ratio_if_rarer));
}

static double progress_of(const struct aged_sample *sample, size_t number)
{
	return number == sample->site.loop->counter.number
		       ? counter_position(sample)
		       : (double)(int64_t)variable_of(sample, number);
}

static double correlation_with_age(struct sample_span loop, size_t number)
{
	double values[TRIAL_SAMPLES];
	size_t count = MIN(loop.count, TRIAL_SAMPLES);
	for (size_t i = 0; i < count; i++)
		values[i] = progress_of(loop.items[i * loop.count / count], number);
	return warmup_age_correlation(values, count);
}

static struct warmup_loss loss_from_sweep(struct sample_span loop, size_t number)
{
	double correlation = correlation_with_age(loop, number);
	if (fabs(correlation) < MIN_SWEEP_CORRELATION)
		return (struct warmup_loss){0};
	AUTO(memory_release) double *values = memory_new(loop.count, sizeof(*values));
	for (size_t i = 0; i < loop.count; i++)
		values[i] = copysign(1, correlation) * progress_of(loop.items[i], number);
	struct sweep sweep;
	if (!find_sweep(values, loop.count, &sweep) || sweep.part_count < MIN_SWEEP_PARTS)
		return (struct warmup_loss){0};
	struct sweep_part parts[SWEEP_PARTS] = {0};
	fill_parts(loop, values, &sweep, parts);
	struct warmup_loss loss = {0};
	if (do_ages_bear_out(parts, sweep.part_count))
		loss = loss_from_parts(parts, sweep.part_count);
	for (size_t part = 0; part < sweep.part_count; part++)
		vec_release(&parts[part].ages_ns);
	return loss;
}

/// An inner counter on the stack may pass for one of passes, and then finds next to no loss.
static void keep_greater(struct warmup_loss *best, struct warmup_loss other)
{
	if (other.is_known && (!best->is_known || other.samples - sqrt(other.variance) >
							  best->samples - sqrt(best->variance)))
		*best = other;
}

/// Whether the loop's own counter goes on in its direction between any two samples of a slice.
static bool never_starts_afresh(struct sample_span loop)
{
	double direction = loop_of(loop)->counter.counts_down ? -1 : 1;
	AUTO(index_map_release) struct index_map latest = {0};
	size_t compared = 0;
	size_t advanced = 0;
	for (uint32_t i = 0; i < loop.count; i++) {
		uint32_t earlier = index_map_get(&latest, loop.items[i]->slice);
		index_map_put(&latest, loop.items[i]->slice, i);
		if (earlier == NO_INDEX)
			continue;
		double step =
			counter_position(loop.items[i]) - counter_position(loop.items[earlier]);
		compared++;
		advanced += direction * step >= 0;
	}
	return compared >= WARMUP_MIN_SAMPLES &&
	       (double)advanced >= ONE_SWEEP_SHARE * (double)compared;
}

/// A long and uneven warm-up loosens the tie between the counter and the age. The order of the
/// samples within each slice does not depend on that.
static bool is_own_sweep_readable(struct sample_span loop)
{
	uint8_t own = loop_of(loop)->counter.number;
	if (own == NOT_A_REGISTER)
		return false;
	return fabs(correlation_with_age(loop, own)) >= OWN_SWEEP_CORRELATION ||
	       never_starts_afresh(loop);
}

struct warmup_loss warmup_sweep_loss(struct sample_span loop, bool may_count_passes)
{
	struct warmup_loss best = {0};
	uint8_t own = loop_of(loop)->counter.number;
	for (size_t number = 0; number < VARIABLE_COUNT; number++)
		if (number != own && may_count(loop, may_count_passes, number))
			keep_greater(&best, loss_from_sweep(loop, number));
	// A long first pass makes the loop's own counter follow the age too.
	best.has_several_passes = best.is_known;
	if (best.is_known || !is_own_sweep_readable(loop))
		return best;
	return loss_from_sweep(loop, own);
}

bool warmup_is_one_sweep(struct sample_span loop)
{
	uint8_t counter = loop_of(loop)->counter.number;
	return counter != NOT_A_REGISTER &&
	       fabs(correlation_with_age(loop, counter)) >= ONE_SWEEP_CORRELATION;
}
