#include "analysis/window_costs.h"

#include <sys/param.h>

#include "base/sorted.h"
#include "base/statistics.h"

/// A change of pace that is smaller than this, or than so many times the noise, is no drift.
#define LEAST_DRIFT 0.04
#define DRIFT_IN_SCATTERS 3.0
/// From the median distance between two normal values to the standard deviation of one.
#define MEDIAN_DISTANCE_IN_DEVIATIONS 0.954
#define LEAST_VISITS_IN_TIMED_WINDOW 6

double slice_sum_cost_ns(const struct slice_sum *sum, enum point_kind kind)
{
	double time_ns = kind == POINT_LATENCY ? sum->in_flight_ns : sum->duration_ns;
	return sum->visits > 0 && time_ns > 0 ? time_ns / sum->visits : NAN;
}

static void add_slice(struct slice_sum *sum, const struct window_slice *slice)
{
	sum->duration_ns += (double)slice->duration_ns;
	sum->visits += (double)slice->visits;
	sum->in_flight_ns += (double)slice->in_flight_ns;
	sum->work_ns += (double)slice->work_ns;
}

static double slice_cost_ns(const struct window_slice *slice, enum point_kind kind)
{
	struct slice_sum sum = {0};
	add_slice(&sum, slice);
	return slice_sum_cost_ns(&sum, kind);
}

uint64_t subject_key(const struct profile *profile, struct frame_id line, bool is_function)
{
	return is_function ? index_pair(2, profile->frames.items[line.index].function.index)
			   : index_pair(1, line.index);
}

uint64_t window_subject_key(const struct profile *profile, uint32_t window)
{
	struct mark_list marks = window_marks(&profile->experiments, window);
	enum window_kind kind = profile->experiments.windows.items[window].kind;
	if (marks.count == 0)
		return 0;
	return subject_key(profile, marks.items[0].line,
			   kind == WINDOW_BUT_FUNCTION || kind == WINDOW_FUNCTION_ALONE);
}

typedef VEC(struct window_slice) slice_list;

/// The slices that count, in order of window and then of time.
static slice_list select_slices(const struct experiments *experiments, struct point_id point,
				struct window_costs *costs)
{
	slice_list slices = {0};
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->point.index != point.index)
			continue;
		add_slice(&costs->whole, slice);
		costs->arrivals += (double)slice->arrivals;
		if (slice->role == SLICE_UNUSED)
			continue;
		VEC_PUSH(&slices, *slice);
		if (window_slows_nothing(&experiments->windows.items[slice->window]))
			add_slice(&costs->plain, slice);
	}
	VEC_SORT_BY(&slices, window);
	return slices;
}

static void sum_windows(const struct experiments *experiments, const slice_list *slices,
			struct window_costs *costs)
{
	memset(costs->windows, 0, experiments->windows.count * sizeof(*costs->windows));
	VEC_FOREACH(slice, slices)
		if (slice->age_ns >= costs->settling_ns)
			add_slice(&costs->windows[slice->window], slice);
}

static bool is_too_sparse(const struct experiments *experiments, const slice_list *slices)
{
	double visits = 0;
	size_t timed = 0;
	size_t aligned = 0;
	VEC_FOREACH(slice, slices) {
		if (experiments->windows.items[slice->window].kind == WINDOW_WATCH)
			continue;
		bool opens_window = slice == slices->items || slice[-1].window != slice->window;
		aligned += opens_window && slice->role == SLICE_ALIGNED;
		timed += opens_window && slice->role == SLICE_TIMED;
		visits += (double)slice->visits;
	}
	return timed > aligned && visits < LEAST_VISITS_IN_TIMED_WINDOW * (double)(timed + aligned);
}

/// From the pairs of windows in one round that slow everything alike.
static double find_scatter(const struct experiments *experiments, const struct window_costs *costs)
{
	AUTO(vec_release) VEC(double) distances = {0};
	const struct window *windows = experiments->windows.items;
	uint32_t last = NO_INDEX;
	for (uint32_t i = 0; i < experiments->windows.count; i++) {
		if (windows[i].opens_round)
			last = NO_INDEX;
		if (windows[i].kind != WINDOW_ALL || windows[i].is_long ||
		    isnan(window_cost_ns(costs, i)))
			continue;
		if (last != NO_INDEX && windows[last].other_slowdown == windows[i].other_slowdown) {
			double length = costs->windows[i].duration_ns / FIRST_SLICE_NS;
			double ratio = window_cost_ns(costs, i) / window_cost_ns(costs, last);
			VEC_PUSH(&distances, fabs(log(ratio)) * sqrt(length));
		}
		last = i;
	}
	if (distances.count == 0)
		return 0;
	return statistics_quantile(distances.items, distances.count, 0.5) /
	       MEDIAN_DISTANCE_IN_DEVIATIONS;
}

/// How a slice of a long window differs from the window's last.
struct drift {
	uint64_t subject_key;
	uint64_t end_ns;
	/// In units of the least that counts.
	double size;
};

typedef VEC(struct drift) drift_list;

static struct long_windows *long_windows_of(struct window_costs *costs, uint64_t key)
{
	VEC_FOREACH(known, &costs->long_windows)
		if (known->subject_key == key)
			return known;
	VEC_PUSH(&costs->long_windows, (struct long_windows){.subject_key = key});
	return &VEC_LAST(&costs->long_windows);
}

static void add_drifts(const struct window_slice *first, const struct window_slice *last,
		       uint64_t key, struct window_costs *costs, drift_list *drifts)
{
	struct long_windows *seen = long_windows_of(costs, key);
	seen->count++;
	seen->longest_ns = MAX(seen->longest_ns, last->age_ns + last->duration_ns);
	for (const struct window_slice *slice = first; slice < last; slice++) {
		double change =
			log(slice_cost_ns(slice, costs->kind) / slice_cost_ns(last, costs->kind));
		double noise = costs->scatter * sqrt(FIRST_SLICE_NS / (double)slice->duration_ns);
		double size = change / fmax(LEAST_DRIFT, DRIFT_IN_SCATTERS * noise);
		if (isfinite(size))
			VEC_PUSH(drifts, (struct drift){key, slice_end_ns(slice->age_ns), size});
	}
}

static drift_list find_drifts(const struct profile *profile, const slice_list *slices,
			      struct window_costs *costs)
{
	drift_list drifts = {0};
	for (size_t first = 0, end; first < slices->count; first = end) {
		uint32_t window = slices->items[first].window;
		end = VEC_COUNT_UP_TO(slices, window, window);
		if (profile->experiments.windows.items[window].is_long && end - first > 1)
			add_drifts(&slices->items[first], &slices->items[end - 1],
				   window_subject_key(profile, window), costs, &drifts);
	}
	VEC_SORT_BY(&drifts, end_ns);
	VEC_SORT_BY(&drifts, subject_key);
	return drifts;
}

/// Judges the drifts of one subject at one age. A queue drifts the same way each time, which sets
/// it apart from a disturbance.
static void judge_drifts(const struct drift *drifts, size_t count, struct window_costs *costs)
{
	size_t rising = 0;
	size_t falling = 0;
	for (size_t i = 0; i < count; i++) {
		rising += drifts[i].size < -1;
		falling += drifts[i].size > 1;
	}
	size_t agreeing = MAX(rising, falling);
	if (agreeing >= 2 && 2 * agreeing > count)
		costs->settling_ns = MAX(costs->settling_ns, drifts->end_ns);
}

static void find_settling(const drift_list *drifts, struct window_costs *costs)
{
	AUTO(vec_release) drift_list lone = {0};
	for (size_t first = 0, end = 0; first < drifts->count; first = end) {
		const struct drift *drift = &drifts->items[first];
		while (end < drifts->count && drifts->items[end].end_ns == drift->end_ns &&
		       drifts->items[end].subject_key == drift->subject_key)
			end++;
		judge_drifts(drift, end - first, costs);
		if (end - first == 1 && fabs(drift->size) > 2)
			VEC_PUSH(&lone, *drift);
	}
	VEC_FOREACH(drift, &lone)
		if (drift->end_ns > costs->settling_ns)
			long_windows_of(costs, drift->subject_key)->has_lone_drift = true;

	costs->has_settled = costs->settling_ns == 0;
	VEC_FOREACH(drift, drifts)
		costs->has_settled |= drift->subject_key && drift->end_ns > costs->settling_ns;
}

struct window_costs window_costs_take(const struct profile *profile, struct point_id point)
{
	const struct experiments *experiments = &profile->experiments;
	struct window_costs costs = {
		.kind = experiments->points.items[point.index].kind,
		.windows = memory_new(experiments->windows.count, sizeof(*costs.windows)),
	};
	AUTO(vec_release) slice_list slices = select_slices(experiments, point, &costs);
	costs.is_too_sparse = is_too_sparse(experiments, &slices);
	sum_windows(experiments, &slices, &costs);
	costs.scatter = find_scatter(experiments, &costs);

	AUTO(vec_release) drift_list drifts = find_drifts(profile, &slices, &costs);
	find_settling(&drifts, &costs);
	if (costs.settling_ns)
		sum_windows(experiments, &slices, &costs);
	return costs;
}

void window_costs_release(struct window_costs *costs)
{
	free(costs->windows);
	vec_release(&costs->long_windows);
}
