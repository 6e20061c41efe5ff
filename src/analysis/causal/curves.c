#include "analysis/causal/curves.h"

#include "analysis/causal/coz_curves.h"
#include "analysis/causal/gains.h"
#include "analysis/causal/line_totals.h"
#include "analysis/causal/paced_waits.h"
#include "analysis/causal/progress_checks.h"
#include "analysis/causal/work_progress.h"
#include "base/sorted.h"
#include "base/statistics.h"
#include "profile/causal_facts.h"
#include "profile/imported.h"

/// Above this self-check, the slowed program is no model of the real one.
#define GREATEST_SELF_CHECK 1.2
#define SURELY_FAILED_SELF_CHECK 2.0
#define LEAST_ROUNDS_TO_FAIL 4
/// A plain latency that has grown by this factor since the start is that of a backlog.
#define OVERLOAD_FACTOR 4
/// Requests that are in flight when a run ends are no fault, unless they are this many.
#define MOST_UNPAIRED_SHARE 0.2
#define MOST_UNPAIRED_COUNT 1000
/// Fewer do not fill a few rounds.
#define LEAST_VISITS 100
/// With less time between visits, it is the run that is too short.
#define LONGEST_HANDY_SPACING_NS 100e6
/// A new thread waits for its ticks, and hotseat takes a CPU to start and to end them.
#define THREAD_START_NS 350e3

static double find_start_share(const struct profile *profile, const struct window_costs *costs)
{
	double starts = (double)profile_count(profile, FACT_OF_RUN, 0, FACT_THREAD_STARTS);
	double plain_ns = costs->whole.visits * slice_sum_cost_ns(&costs->plain, costs->kind);
	return plain_ns > 0 ? starts * THREAD_START_NS / plain_ns : 0;
}

static bool has_work_by_clock(const struct experiments *experiments,
			      const struct window_costs *costs, const struct contrast *check)
{
	// Requests that come at their own pace leave any busy thread less time between them.
	if (!check || (costs->kind == POINT_LATENCY && check->mean.value >= OUTSIDE_WORLD_CHECK))
		return false;
	return progress_sheds_work(experiments, costs, check->slowdown);
}

static struct gain_context make_context(const struct profile *profile,
					const struct window_costs *costs,
					const contrast_list *contrasts)
{
	struct gain_context context = {
		.costs = costs,
		.self_checks = contrasts->items,
		.self_check_count = VEC_COUNT_UP_TO(contrasts, subject_key, 0),
		.start_share = find_start_share(profile, costs),
	};
	double sample_ns = (double)profile_count(profile, FACT_OF_RUN, 0, FACT_SAMPLE_NS);
	context.sample_share = fmax(0, sample_ns / slice_sum_cost_ns(&costs->plain, costs->kind));
	for (size_t i = 0; i < context.self_check_count; i++)
		if (contrasts->items[i].slowdown > FULL_SPEED &&
		    (!context.main_check ||
		     contrasts->items[i].rounds > context.main_check->rounds))
			context.main_check = &contrasts->items[i];
	if (context.main_check && costs->kind != POINT_LATENCY) {
		uint32_t slowdown = context.main_check->slowdown;
		context.paced_wait =
			paced_wait_share(&profile->experiments, slowdown,
					 context.main_check->mean.value * slowdown / FULL_SPEED);
	}
	context.has_work_by_clock =
		has_work_by_clock(&profile->experiments, costs, context.main_check);
	return context;
}

static struct estimate plain_cost_ns(const struct experiments *experiments,
				     const struct window_costs *costs)
{
	struct moments plain = {0};
	bool has_slowed = false;
	for (uint32_t i = 0; i < experiments->windows.count; i++) {
		const struct window *window = &experiments->windows.items[i];
		bool counts = costs->kind == POINT_END_TO_END ? window_slows_nothing(window)
							      : window->kind == WINDOW_PLAIN;
		has_slowed |= !window_slows_nothing(window);
		if (counts && !isnan(window_cost_ns(costs, i)))
			moments_add(&plain, window_cost_ns(costs, i));
	}
	if (plain.count >= 2)
		return moments_estimate(&plain);
	// The time before the first visits is start-up, but for a latency it is part of them.
	bool takes_all = !has_slowed && (costs->kind == POINT_LATENCY || costs->plain.visits == 0);
	double cost_ns = slice_sum_cost_ns(takes_all ? &costs->whole : &costs->plain, costs->kind);
	return isnan(cost_ns) ? NO_ESTIMATE : estimate_around(cost_ns, INFINITY);
}

static bool is_unpaired(const struct window_costs *costs)
{
	double open = costs->arrivals - costs->whole.visits;
	if (costs->kind != POINT_LATENCY)
		return false;
	// The counters are not read in one instant, so one end may be seen ahead of its beginning.
	if (open < 0)
		return -open > 1 + costs->arrivals / MOST_UNPAIRED_COUNT || costs->arrivals == 0;
	return open > MOST_UNPAIRED_SHARE * costs->arrivals &&
	       (open > MOST_UNPAIRED_COUNT || costs->whole.visits == 0 ||
		costs->whole.visits > LEAST_VISITS);
}

static bool is_paced(const struct experiments *experiments, const struct window_costs *costs)
{
	double watch_ns = slice_sum_cost_ns(&costs->watch, costs->kind);
	return has_vanished_wait(experiments,
				 1 - plain_cost_ns(experiments, costs).value / watch_ns);
}

/// What is wrong with the way that the program makes progress, whatever the experiments show.
static enum withheld judge_progress(const struct experiments *experiments, struct point_id point,
				    const struct gain_context *context)
{
	const struct window_costs *costs = context->costs;
	if (costs->kind == POINT_END_TO_END)
		return WITHHELD_NOT;
	if (is_unpaired(costs))
		return WITHHELD_UNPAIRED;
	if (costs->is_too_sparse)
		return WITHHELD_FEW_VISITS;
	if (costs->kind == POINT_THROUGHPUT) {
		if (costs->has_batches)
			return WITHHELD_NOT;
		if (progress_has_pauses(experiments, point, costs, context->goes_by_work))
			return WITHHELD_PAUSES;
		return is_paced(experiments, costs) ? WITHHELD_PACED : WITHHELD_NOT;
	}
	bool piles_up = progress_leaks_requests(experiments, point) ||
			slice_sum_cost_ns(&costs->plain, costs->kind) >
				OVERLOAD_FACTOR * slice_sum_cost_ns(&costs->watch, costs->kind);
	return piles_up ? WITHHELD_OVERLOADED : WITHHELD_NOT;
}

static enum withheld judge_self_check(const struct gain_context *context)
{
	const struct window_costs *costs = context->costs;
	if (!context->main_check || context->main_check->rounds < 2) {
		if (costs->settling_ns)
			return WITHHELD_UNSETTLED;
		bool is_rare =
			costs->kind != POINT_END_TO_END && costs->whole.visits < LEAST_VISITS &&
			costs->whole.duration_ns > LONGEST_HANDY_SPACING_NS * costs->whole.visits;
		return is_rare ? WITHHELD_FEW_VISITS : WITHHELD_FEW_ROUNDS;
	}
	struct estimate check = context->main_check->mean;
	if (check.value <= GREATEST_SELF_CHECK)
		return WITHHELD_NOT;
	if (context->main_check->rounds < LEAST_ROUNDS_TO_FAIL ||
	    (check.low <= 1 && check.value < SURELY_FAILED_SELF_CHECK))
		return WITHHELD_FEW_ROUNDS;
	return costs->kind == POINT_LATENCY ? WITHHELD_OVERLOADED : WITHHELD_FINE_GRAINED;
}

/// Where the plain windows are not the program as it is alone, this comes from elsewhere.
static struct estimate true_cost_ns(const struct experiments *experiments,
				    const struct window_costs *costs, enum withheld reason)
{
	if (reason == WITHHELD_UNPAIRED || reason == WITHHELD_PAUSES)
		return NO_ESTIMATE;
	if (reason == WITHHELD_PACED || reason == WITHHELD_OVERLOADED)
		return estimate_around(slice_sum_cost_ns(&costs->watch, costs->kind), INFINITY);
	return plain_cost_ns(experiments, costs);
}

static struct point_result describe_point(const struct experiments *experiments,
					  struct point_id point, const struct gain_context *context)
{
	const struct window_costs *costs = context->costs;
	enum withheld reason = judge_progress(experiments, point, context);
	if (!reason)
		reason = judge_self_check(context);
	struct point_result result = {
		.visits = (uint64_t)fmin(costs->whole.visits, 0x1p63),
		.arrivals = (uint64_t)fmin(costs->arrivals, 0x1p63),
		.cost_ns = true_cost_ns(experiments, costs, reason),
		.self_check = context->main_check ? context->main_check->mean : NO_ESTIMATE,
		.busy_cpus = costs->plain.duration_ns > 0
				     ? costs->plain.work_ns / costs->plain.duration_ns
				     : 0,
		.settling_ns = costs->settling_ns,
		.scatter = context->goes_by_work ? costs->work_scatter : costs->scatter,
		.goes_by_work = context->goes_by_work,
		.has_batches = costs->has_batches,
		.withheld = reason,
	};
	for (uint32_t i = 0; i < experiments->windows.count; i++)
		result.windows += experiments->windows.items[i].kind != WINDOW_WATCH &&
				  !isnan(window_cost_ns(costs, i));
	return result;
}

/// Adds the curve of a line or function, if it has contrasts. A function goes by those of a line
/// that fills it.
static void add_curve(const struct profile *profile, const struct gain_context *context,
		      const contrast_list *contrasts, struct curve curve, bool goes_by_line,
		      curve_list *out)
{
	uint64_t key = subject_key(profile, curve.subject.line, !goes_by_line);
	size_t first = VEC_COUNT_UP_TO(contrasts, subject_key, key - 1);
	size_t end = VEC_COUNT_UP_TO(contrasts, subject_key, key);
	if (first == end)
		return;
	gains_fill_curve(context, &contrasts->items[first], end - first, &curve);
	VEC_PUSH(out, curve);
}

/// By window: the share of the experiments' time from it on. The caller frees it.
static double *find_shares_left(const struct experiments *experiments)
{
	double *shares = memory_new(experiments->windows.count + 1, sizeof(*shares));
	VEC_FOREACH(slice, &experiments->slices)
		if (experiments->windows.items[slice->window].kind != WINDOW_WATCH)
			shares[slice->window] += (double)slice->duration_ns;
	for (size_t i = experiments->windows.count; i-- > 0;)
		shares[i] += shares[i + 1];
	for (size_t i = experiments->windows.count; i-- > 0;)
		shares[i] = shares[0] > 0 ? shares[i] / shares[0] : 1;
	return shares;
}

/// Its time in the kernel is large beside its own, and would matter to the whole.
static bool leans_on_kernel(const struct line_totals *totals, const struct line_total *total)
{
	const double share_of_own = 0.25;
	const double share_of_all = 0.05;
	double kernel_samples = (double)total->kernel_samples;
	return kernel_samples > share_of_own * (double)total->samples &&
	       kernel_samples > share_of_all * (double)totals->samples;
}

static struct curve start_curve(const struct line_totals *totals, const struct line_total *total,
				struct curve whole, const double *shares_left)
{
	whole.subject.line = total->line;
	whole.samples = total->samples;
	whole.cpu_share = total->share;
	whole.busy_cpus *= total->share;
	whole.time_share = total->time_share;
	if (leans_on_kernel(totals, total))
		whole.withheld = WITHHELD_IN_KERNEL;
	whole.presence = shares_left[total->since_window];
	return whole;
}

static void add_curves(const struct profile *profile, const struct line_totals *totals,
		       const struct gain_context *context, const contrast_list *contrasts,
		       struct curves *curves)
{
	struct curve whole = {
		.point = {curves->points.count - 1},
		.withheld = VEC_LAST(&curves->points).withheld,
		.busy_cpus = VEC_LAST(&curves->points).busy_cpus,
	};
	AUTO(memory_release) double *shares_left = find_shares_left(&profile->experiments);
	VEC_FOREACH(total, &totals->lines)
		add_curve(profile, context, contrasts,
			  start_curve(totals, total, whole, shares_left), true, &curves->lines);
	whole.subject.is_function = true;
	VEC_FOREACH(total, &totals->functions) {
		struct curve curve = start_curve(totals, total, whole, shares_left);
		size_t before = curves->functions.count;
		if (line_fills_function(totals, profile, total->line))
			add_curve(profile, context, contrasts, curve, true, &curves->functions);
		if (curves->functions.count == before)
			add_curve(profile, context, contrasts, curve, false, &curves->functions);
	}
}

static int compare_curves(const void *left_item, const void *right_item)
{
	const struct curve *left = left_item;
	const struct curve *right = right_item;
	if (!left->withheld != !right->withheld)
		return left->withheld ? 1 : -1;
	if (left->headline.gain.value != right->headline.gain.value)
		return COMPARE(right->headline.gain.value, left->headline.gain.value);
	return COMPARE(index_pair(left->point.index, left->subject.line.index),
		       index_pair(right->point.index, right->subject.line.index));
}

static size_t count_untried(const struct line_totals *totals, const curve_list *lines)
{
	AUTO(index_map_release) struct index_map tried = {0};
	VEC_FOREACH(curve, lines)
		index_map_put(&tried, curve->subject.line.index, 0);
	return totals->lines.count - tried.count;
}

struct curves curves_compute(const struct profile *profile)
{
	if (profile_is_coz(profile))
		return coz_curves_compute(profile);
	AUTO(line_totals_release) struct line_totals totals = line_totals_sum(profile);
	struct curves curves = {.samples = totals.samples};
	for (uint32_t i = 0; i < profile->experiments.points.count; i++) {
		AUTO(window_costs_release)
		struct window_costs costs = window_costs_take(profile, (struct point_id){i});
		AUTO(vec_release) contrast_list contrasts = {0};
		bool goes_by_work = work_progress_compare(profile, &totals, &costs, &contrasts);
		if (!goes_by_work)
			contrasts = contrasts_take(profile, &costs);
		struct gain_context context = make_context(profile, &costs, &contrasts);
		context.goes_by_work = goes_by_work;
		VEC_PUSH(&curves.points,
			 describe_point(&profile->experiments, (struct point_id){i}, &context));
		enum withheld reason = VEC_LAST(&curves.points).withheld;
		if (!reason || reason == WITHHELD_FEW_ROUNDS || reason == WITHHELD_UNSETTLED)
			add_curves(profile, &totals, &context, &contrasts, &curves);
	}
	VEC_SORT(&curves.lines, compare_curves);
	VEC_SORT(&curves.functions, compare_curves);
	curves.untried_lines = count_untried(&totals, &curves.lines);
	return curves;
}

static void curve_list_release(curve_list *list)
{
	VEC_FOREACH(curve, list)
		vec_release(&curve->steps);
	vec_release(list);
}

void curves_release(struct curves *curves)
{
	vec_release(&curves->points);
	curve_list_release(&curves->lines);
	curve_list_release(&curves->functions);
}
