#include "causal/window_lengths.h"

#include <sys/param.h>

#include "causal/survey.h"

/// With more scatter than this between windows, they are made longer.
#define WANTED_SCATTER 0.08
#define MOST_STRETCH_FOR_SCATTER 4
#define SHORTEST_LONG_WINDOW_NS (8 * FIRST_SLICE_NS)
#define LONGEST_WINDOW_NS (512 * FIRST_SLICE_NS)
/// Emptying a queue gets so many times the time that it should take, and that it took to fill.
#define DRAINING_RESERVE 1.5
#define LONGEST_DRAINING_FACTOR 8
#define ROUNDS_TO_KNOW_NOISE 3

uint64_t planner_settling_ns(const struct round_planner *planner)
{
	uint64_t longest_ns = 0;
	VEC_FOREACH(point, &planner->curves.points)
		longest_ns = MAX(longest_ns, point->settling_ns);
	return longest_ns;
}

bool curve_leaves_surplus(const struct curve *curve)
{
	if (!curve)
		return false;
	// What is left in a queue shifts the next windows by no more than the gain.
	bool is_within_noise = curve->evidence.direct_rounds >= ROUNDS_TO_KNOW_NOISE &&
			       curve->headline.gain.low <= 0;
	return curve->headline.gain.value >= NOTABLE_GAIN && !is_within_noise &&
	       curve->evidence.work_lag <= -NOTABLE_LAG;
}

/// NULL if the window speeds up no one line or function that has a curve.
static const struct curve *curve_of_window(const struct round_planner *planner, uint32_t window)
{
	const struct experiments *experiments = &planner->profile->experiments;
	struct mark_list marks = window_marks(experiments, window);
	enum window_kind kind = experiments->windows.items[window].kind;
	if (marks.count == 0 || (kind != WINDOW_BUT_LINE && kind != WINDOW_BUT_FUNCTION))
		return NULL;
	return planner_find_curve(
		planner, (struct curve_subject){marks.items[0].line, kind == WINDOW_BUT_FUNCTION});
}

/// A drift is looked for again at the same length, and work that lags behind at four times it.
static uint64_t long_window_ns(const struct round_planner *planner, uint32_t window)
{
	uint64_t least_ns = MAX(SHORTEST_LONG_WINDOW_NS, planner_settling_ns(planner) * 3);
	const struct curve *curve = curve_of_window(planner, window);
	if (!curve)
		return least_ns;
	uint64_t last_ns = stage_end_ns(curve->evidence.longest_window_ns * 3 / 4);
	if (curve->evidence.has_lone_drift)
		return MAX(least_ns, last_ns);
	bool looks_further = curve->withheld == WITHHELD_UNSETTLED || last_ns < 4 * LAG_WINDOW_NS;
	if (!curve->outruns_other_work || !looks_further)
		return least_ns;
	return MAX(least_ns, MIN(MAX(4 * last_ns, LAG_WINDOW_NS), LONGEST_WINDOW_NS));
}

static uint64_t short_window_ns(const struct round_planner *planner)
{
	double scatter = 0;
	VEC_FOREACH(point, &planner->curves.points)
		if (point->withheld != WITHHELD_FEW_VISITS)
			scatter = fmax(scatter, point->scatter);
	double stretch = fmin(fmax(pow(scatter / WANTED_SCATTER, 2), 1), MOST_STRETCH_FOR_SCATTER);
	uint64_t settled_ns = planner_settling_ns(planner);
	return settled_ns + MAX((uint64_t)(stretch * FIRST_SLICE_NS), settled_ns / 2);
}

/// After a window that fills a queue, long enough to empty it. The stage that fills it was faster
/// by the speed-up, and the one that empties it is faster by only the gain.
static uint64_t blocked_window_ns(const struct round_planner *planner, uint32_t window)
{
	const struct window *windows = planner->profile->experiments.windows.items;
	uint32_t back = window > 0 && windows[window - 1].is_long ? 2 : 1;
	const struct curve *curve = window >= back ? curve_of_window(planner, window - back) : NULL;
	if (!curve_leaves_surplus(curve) || planner_settling_ns(planner))
		return FIRST_SLICE_NS;
	double gain = curve->headline.gain.value;
	double speedup = window_speedup_percent(&windows[window - back]) / 100.0;
	uint64_t filling_ns = back == 2 ? SHORTEST_LONG_WINDOW_NS : short_window_ns(planner);
	double factor = fmin(DRAINING_RESERVE * (speedup - gain) / gain, LONGEST_DRAINING_FACTOR);
	return (uint64_t)fmax(FIRST_SLICE_NS, factor * (double)filling_ns);
}

uint64_t planner_window_ns(const struct round_planner *planner, uint32_t window)
{
	const struct window *setting = &planner->profile->experiments.windows.items[window];
	if (setting->kind == WINDOW_BLOCKED)
		return blocked_window_ns(planner, window);
	return setting->is_long ? long_window_ns(planner, window) : short_window_ns(planner);
}
