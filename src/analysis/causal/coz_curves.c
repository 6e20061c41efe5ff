#include "analysis/causal/coz_curves.h"

#include <assert.h>

#include "analysis/causal/gains.h"
#include "analysis/causal/line_totals.h"
#include "base/sorted.h"
#include "base/statistics.h"

enum {
	/// Coz spreads its experiments over twenty speed-ups, so each has few. Those this near to
	/// one half are taken together for the headline.
	HEADLINE_PERCENT = 50,
	HEADLINE_REACH_PERCENT = 20,
};

/// What one point saw in one experiment. Its cost is the time for each event.
struct observation {
	/// The point and the line.
	uint64_t subject;
	uint32_t percent;
	double time_ns;
	double events;
};

typedef VEC(struct observation) observation_list;

/// Observations that are taken for repetitions of each other.
struct group {
	size_t count;
	double events;
	double cost_ns;
	/// The mean, by events.
	double percent;
	/// The sum of the squares of the times that the cost does not explain.
	double residual;
};

/// The variance of the time of one event, and its degrees of freedom.
struct scatter {
	double variance;
	double degrees;
};

/// By Little's law, a latency is the time in flight over the arrivals.
static observation_list observe(const struct experiments *experiments)
{
	observation_list all = {0};
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->role == SLICE_UNUSED)
			continue;
		bool is_latency =
			experiments->points.items[slice->point.index].kind == POINT_LATENCY;
		struct frame_id line = window_marks(experiments, slice->window).items[0].line;
		VEC_PUSH(&all,
			 (struct observation){
				 index_pair(slice->point.index, line.index),
				 window_speedup_percent(&experiments->windows.items[slice->window]),
				 (double)(is_latency ? slice->in_flight_ns : slice->duration_ns),
				 (double)(is_latency ? slice->arrivals : slice->visits),
			 });
	}
	VEC_SORT_BY(&all, percent);
	VEC_SORT_BY(&all, subject);
	return all;
}

/// Takes those with a speed-up from `low` to `high`.
static struct group group_of(const struct observation *items, size_t count, uint32_t low,
			     uint32_t high)
{
	struct group group = {0};
	double time_ns = 0;
	for (const struct observation *item = items; item < items + count; item++) {
		if (item->percent < low || item->percent > high)
			continue;
		group.count++;
		group.events += item->events;
		group.percent += item->events * item->percent;
		time_ns += item->time_ns;
	}
	if (group.events == 0)
		return (struct group){0};
	group.cost_ns = time_ns / group.events;
	group.percent /= group.events;
	for (const struct observation *item = items; item < items + count; item++)
		if (item->percent >= low && item->percent <= high)
			group.residual += pow(item->time_ns - group.cost_ns * item->events, 2);
	return group;
}

static struct scatter scatter_of(const struct group *groups, size_t count)
{
	struct scatter scatter = {0};
	double events = 0;
	for (const struct group *group = groups; group < groups + count; group++) {
		scatter.variance += group->residual;
		scatter.degrees += (double)group->count - 1;
		events += group->events * (1 - 1 / (double)group->count);
	}
	scatter.variance = events > 0 ? scatter.variance / events : 0;
	return scatter;
}

/// A group is as noisy as the line's others, unless it shows itself to be noisier.
static double cost_variance(const struct group *group, struct scatter of_line)
{
	return fmax(of_line.variance, scatter_of(group, 1).variance) / group->events;
}

static struct curve_step make_step(const struct group *group, const struct group *baseline,
				   struct scatter scatter)
{
	double ratio = group->cost_ns / baseline->cost_ns;
	double variance =
		cost_variance(group, scatter) + ratio * ratio * cost_variance(baseline, scatter);
	double margin = scatter.degrees >= 1 ? student_factor(scatter.degrees) * sqrt(variance) /
						       baseline->cost_ns
					     : INFINITY;
	struct estimate gain = estimate_around(1 - ratio, margin);
	if (isfinite(gain.high))
		gain.high = fmin(gain.high, 1);
	return (struct curve_step){round(group->percent) / 100, gain, group->count, false};
}

static struct curve_step nearest_to_half(const struct curve *curve)
{
	struct curve_step best = curve->steps.items[0];
	VEC_FOREACH(step, &curve->steps)
		if (fabs(100 * step->speedup - HEADLINE_PERCENT) <
		    fabs(100 * best.speedup - HEADLINE_PERCENT))
			best = *step;
	return best;
}

/// The observations are those of one point and line, by speed-up.
static void fill_curve(const struct observation *items, size_t count, struct curve *curve)
{
	AUTO(vec_release) VEC(struct group) groups = {0};
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && items[end].percent == items[first].percent)
			end++;
		struct group group = group_of(items + first, end - first, 0, 100);
		if (group.count > 0)
			VEC_PUSH(&groups, group);
	}
	if (groups.count < 2 || groups.items[0].percent != 0 || groups.items[0].cost_ns == 0) {
		curve->withheld = groups.count ? WITHHELD_FEW_ROUNDS : WITHHELD_FEW_VISITS;
		return;
	}
	struct scatter scatter = scatter_of(groups.items, groups.count);
	for (size_t i = 1; i < groups.count; i++)
		VEC_PUSH(&curve->steps, make_step(&groups.items[i], groups.items, scatter));
	struct group middle = group_of(items, count, HEADLINE_PERCENT - HEADLINE_REACH_PERCENT,
				       HEADLINE_PERCENT + HEADLINE_REACH_PERCENT);
	curve->headline =
		middle.count ? make_step(&middle, groups.items, scatter) : nearest_to_half(curve);
	curve->verdict = gain_verdict(curve->headline.gain);
}

static void describe_points(const struct experiments *experiments, const observation_list *all,
			    struct curves *curves)
{
	for (uint32_t i = 0; i < experiments->points.count; i++) {
		size_t first = i ? VEC_COUNT_UP_TO(all, subject, index_pair(i - 1, NO_INDEX)) : 0;
		size_t end = VEC_COUNT_UP_TO(all, subject, index_pair(i, NO_INDEX));
		struct group plain = end > first ? group_of(all->items + first, end - first, 0, 0)
						 : (struct group){0};
		struct point_result result = {
			.cost_ns = NO_ESTIMATE, .self_check = NO_ESTIMATE, .windows = end - first};
		if (plain.count > 0)
			result.cost_ns = estimate_around(
				plain.cost_ns,
				plain.count < 2
					? INFINITY
					: student_factor((double)plain.count - 1) *
						  sqrt(cost_variance(&plain, (struct scatter){0})));
		VEC_PUSH(&curves->points, result);
	}
	VEC_FOREACH(slice, &experiments->slices) {
		assert(slice->point.index < curves->points.count);
		curves->points.items[slice->point.index].visits += slice->visits;
		curves->points.items[slice->point.index].arrivals += slice->arrivals;
	}
	VEC_FOREACH(point, &curves->points)
		point->withheld = point->visits ? WITHHELD_NOT : WITHHELD_FEW_VISITS;
}

/// A line with few experiments can have any gain by chance, so those that surely help come first.
static int compare_curves(const void *left_item, const void *right_item)
{
	const struct curve *left = left_item;
	const struct curve *right = right_item;
	int order = COMPARE(left->withheld != WITHHELD_NOT, right->withheld != WITHHELD_NOT);
	if (!order)
		order = COMPARE(right->verdict == VERDICT_HELPS, left->verdict == VERDICT_HELPS);
	if (!order)
		order = COMPARE(right->headline.gain.value, left->headline.gain.value);
	return order ? order
		     : COMPARE(index_pair(left->point.index, left->subject.line.index),
			       index_pair(right->point.index, right->subject.line.index));
}

struct curves coz_curves_compute(const struct profile *profile)
{
	AUTO(line_totals_release) struct line_totals totals = line_totals_sum(profile);
	AUTO(vec_release) observation_list all = observe(&profile->experiments);
	AUTO(index_map_release) struct index_map tried = {0};
	struct curves curves = {.samples = totals.samples};
	describe_points(&profile->experiments, &all, &curves);
	for (size_t first = 0, end; first < all.count; first = end) {
		uint64_t subject = all.items[first].subject;
		end = VEC_COUNT_UP_TO(&all, subject, subject);
		struct curve curve = {.subject.line = {(uint32_t)subject},
				      .point = {subject >> 32},
				      .presence = 1};
		const struct line_total *total =
			line_totals_find(&totals, profile, curve.subject.line, false);
		if (total) {
			curve.samples = total->samples;
			curve.cpu_share = total->share;
			index_map_put(&tried, curve.subject.line.index, 0);
		}
		fill_curve(all.items + first, end - first, &curve);
		VEC_PUSH(&curves.lines, curve);
	}
	VEC_SORT(&curves.lines, compare_curves);
	curves.untried_lines = totals.lines.count - tried.count;
	return curves;
}
