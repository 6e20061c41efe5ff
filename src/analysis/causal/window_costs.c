#include "analysis/causal/window_costs.h"

#include "analysis/causal/settling.h"
#include "base/sorted.h"
#include "base/statistics.h"

#define LEAST_SERIAL_CPUS 0.7
#define MOST_SERIAL_CPUS 1.04
/// From the median distance between two normal values to the standard deviation of one.
#define MEDIAN_DISTANCE_IN_DEVIATIONS 0.954
/// The same for their upper quartile.
#define UPPER_DISTANCE_IN_DEVIATIONS 1.627
#define LEAST_VISITS_IN_TIMED_WINDOW 6
/// Visits are uneven if they scatter by more than this, and the work by only that share of it.
#define UNEVEN_SCATTER 0.05
#define STEADIER_SCATTER_SHARE 0.8
#define LEAST_PAIRS_FOR_SCATTER 4

double slice_sum_cost_ns(const struct slice_sum *sum, enum point_kind kind)
{
	double time_ns = kind == POINT_LATENCY ? sum->in_flight_ns : sum->duration_ns;
	return sum->visits > 0 && time_ns > 0 ? time_ns / sum->visits : NAN;
}

void slice_sum_add(struct slice_sum *sum, const struct window_slice *slice)
{
	sum->duration_ns += (double)slice->duration_ns;
	sum->visits += (double)slice->visits;
	sum->in_flight_ns += (double)slice->in_flight_ns;
	sum->work_ns += (double)slice->work_ns;
	sum->marked_ns += (double)slice->marked_ns;
}

bool window_costs_are_serial(const struct window_costs *costs)
{
	double busy_cpus = costs->plain.work_ns / costs->plain.duration_ns;
	return busy_cpus >= LEAST_SERIAL_CPUS && busy_cpus <= MOST_SERIAL_CPUS;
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

/// By window: whether it has whole batches. NULL if most of the experiments' time is in other
/// windows. The caller frees it.
static bool *find_batch_windows(const struct experiments *experiments)
{
	AUTO(memory_release)
	bool *has_batches = memory_new(experiments->windows.count, sizeof(*has_batches));
	VEC_FOREACH(slice, &experiments->slices)
		has_batches[slice->window] |= slice->role == SLICE_OF_BATCHES;
	double surplus_ns = 0;
	VEC_FOREACH(slice, &experiments->slices)
		if (slice->role != SLICE_UNUSED &&
		    experiments->windows.items[slice->window].kind != WINDOW_WATCH)
			surplus_ns +=
				(has_batches[slice->window] ? 1 : -1) * (double)slice->duration_ns;
	return surplus_ns > 0 ? TAKE(has_batches) : NULL;
}

/// The slices that count, in order of window and then of time.
static slice_list select_slices(const struct experiments *experiments, struct point_id point,
				struct window_costs *costs)
{
	AUTO(memory_release) bool *batch_windows = find_batch_windows(experiments);
	costs->has_batches = batch_windows != NULL;
	slice_list slices = {0};
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->point.index != point.index)
			continue;
		slice_sum_add(&costs->whole, slice);
		costs->arrivals += (double)slice->arrivals;
		if (slice->role == SLICE_UNUSED || (batch_windows && !batch_windows[slice->window]))
			continue;
		VEC_PUSH(&slices, *slice);
		if (experiments->windows.items[slice->window].kind == WINDOW_WATCH)
			slice_sum_add(&costs->watch, slice);
		if (window_slows_nothing(&experiments->windows.items[slice->window]))
			slice_sum_add(&costs->plain, slice);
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
			slice_sum_add(&costs->windows[slice->window], slice);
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
		aligned += opens_window && slice->role != SLICE_TIMED;
		timed += opens_window && slice->role == SLICE_TIMED;
		visits += (double)slice->visits;
	}
	return timed > aligned && visits < LEAST_VISITS_IN_TIMED_WINDOW * (double)(timed + aligned);
}

typedef VEC(double) distance_list;

/// Of each window that slows everything alike from the last such.
static distance_list find_distances(const struct experiments *experiments,
				    const struct window_costs *costs, bool spans_rounds)
{
	distance_list distances = {0};
	const struct window *windows = experiments->windows.items;
	uint32_t last = NO_INDEX;
	for (uint32_t i = 0; i < experiments->windows.count; i++) {
		if (windows[i].opens_round && !spans_rounds)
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
	return distances;
}

/// Within the rounds, unless they have only one reference each.
static double find_scatter(const struct experiments *experiments, const struct window_costs *costs)
{
	AUTO(vec_release) distance_list distances = find_distances(experiments, costs, false);
	if (distances.count < LEAST_PAIRS_FOR_SCATTER) {
		vec_release(&distances);
		distances = find_distances(experiments, costs, true);
	}
	if (distances.count == 0)
		return 0;
	return statistics_quantile(distances.items, distances.count, 0.5) /
	       MEDIAN_DISTANCE_IN_DEVIATIONS;
}

/// This also sees sizes that change slowly, from round to round.
static double find_unevenness(const struct experiments *experiments,
			      const struct window_costs *costs)
{
	AUTO(vec_release) distance_list distances = find_distances(experiments, costs, true);
	// In the first round, one disturbed window would pass for it.
	AUTO(vec_release) distance_list in_rounds = find_distances(experiments, costs, false);
	if (in_rounds.count == distances.count)
		return 0;
	return statistics_quantile(distances.items, distances.count, 0.75) /
	       UPPER_DISTANCE_IN_DEVIATIONS;
}

static void judge_evenness(const struct experiments *experiments, struct window_costs *costs)
{
	costs->scatter = find_scatter(experiments, costs);
	double unevenness = find_unevenness(experiments, costs);
	if (costs->kind != POINT_THROUGHPUT || !(unevenness > UNEVEN_SCATTER))
		return;
	AUTO(window_costs_release)
	struct window_costs by_work = window_costs_by_work(experiments, costs);
	costs->work_scatter = find_scatter(experiments, &by_work);
	costs->is_uneven =
		find_unevenness(experiments, &by_work) < STEADIER_SCATTER_SHARE * unevenness;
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
	judge_evenness(experiments, &costs);

	settling_find(profile, &slices, &costs);
	if (costs.settling_ns)
		sum_windows(experiments, &slices, &costs);
	return costs;
}

struct window_costs window_costs_by_work(const struct experiments *experiments,
					 const struct window_costs *costs)
{
	struct window_costs by_work = {
		.kind = costs->kind,
		.windows = memory_new(experiments->windows.count, sizeof(*by_work.windows)),
	};
	for (size_t i = 0; i < experiments->windows.count; i++) {
		by_work.windows[i] = costs->windows[i];
		by_work.windows[i].visits =
			costs->windows[i].work_ns * costs->whole.visits / costs->whole.work_ns;
	}
	return by_work;
}

void window_costs_release(struct window_costs *costs)
{
	free(costs->windows);
	free(costs->luck);
	vec_release(&costs->long_windows);
}
