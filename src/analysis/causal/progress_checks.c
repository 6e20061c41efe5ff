#include "analysis/causal/progress_checks.h"

#include "base/statistics.h"

/// A slice has a pause if its visits took more than so many times what is usual.
#define PAUSE_FACTOR 3
/// Other programs on the machine make pauses too, but do no work in them.
#define MOST_WORK_IN_PAUSES 0.08
#define MOST_TIME_IN_PAUSES 0.25
#define LEAST_RISE_OF_FLOOR 0.25
#define LEAST_SHED_WORK 0.1

enum {
	LEAST_SLICES_FOR_FLOOR = 24
};

struct visit_cost {
	double time_ns;
	double work_ns;
};

static struct visit_cost usual_visit(const struct experiments *experiments,
				     const struct window_costs *costs)
{
	AUTO(vec_release) VEC(double) times_ns = {0};
	AUTO(vec_release) VEC(double) works_ns = {0};
	for (uint32_t i = 0; i < experiments->windows.count; i++) {
		const struct slice_sum *sum = &costs->windows[i];
		if (!window_slows_nothing(&experiments->windows.items[i]) || sum->visits == 0)
			continue;
		VEC_PUSH(&times_ns, sum->duration_ns / sum->visits);
		VEC_PUSH(&works_ns, sum->work_ns / sum->visits);
	}
	return (struct visit_cost){statistics_quantile(times_ns.items, times_ns.count, 0.5),
				   statistics_quantile(works_ns.items, works_ns.count, 0.5)};
}

static bool starts_run(const struct experiments *experiments, const struct window_slice *slice)
{
	return experiments->windows.items[slice->window].kind == WINDOW_WATCH &&
	       slice->role == SLICE_UNUSED && slice->age_ns == 0;
}

bool progress_has_pauses(const struct experiments *experiments, struct point_id point,
			 const struct window_costs *costs, bool goes_by_work)
{
	struct visit_cost usual = usual_visit(experiments, costs);
	struct visit_cost all = {0};
	struct visit_cost paused = {0};
	// What follows a run's last visit is its wind-down, so a pause counts once it has ended.
	struct visit_cost pending = {0};
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->point.index != point.index)
			continue;
		if (starts_run(experiments, slice)) {
			pending = (struct visit_cost){0};
			continue;
		}
		double slowdown = experiments->windows.items[slice->window].other_slowdown;
		double time_ns = (double)slice->duration_ns * FULL_SPEED / slowdown;
		double allowed = PAUSE_FACTOR * ((double)slice->visits + 1);
		all.time_ns += time_ns;
		all.work_ns += (double)slice->work_ns;
		bool is_measured = slice->role != SLICE_UNUSED &&
				   experiments->windows.items[slice->window].kind != WINDOW_WATCH;
		// A large visit is no pause, if the windows count its work.
		if (!is_measured || !goes_by_work) {
			pending.time_ns += fmax(0, time_ns - allowed * usual.time_ns);
			pending.work_ns +=
				fmax(0, (double)slice->work_ns - allowed * usual.work_ns);
		}
		if (is_measured && slice->visits > 0) {
			paused.time_ns += pending.time_ns;
			paused.work_ns += pending.work_ns;
			pending = (struct visit_cost){0};
		}
	}
	return paused.time_ns > MOST_TIME_IN_PAUSES * all.time_ns ||
	       (usual.work_ns > 0 && paused.work_ns > MOST_WORK_IN_PAUSES * all.work_ns);
}

/// The logarithm of the work for each visit with everything slowed, over that at full speed.
static double change_of_work(const struct experiments *experiments,
			     const struct window_costs *costs, uint32_t slowdown, uint32_t first)
{
	struct slice_sum plain = {0};
	struct slice_sum slowed = {0};
	for (uint32_t i = first, end = window_round_end(experiments, first); i < end; i++) {
		const struct window *window = &experiments->windows.items[i];
		bool is_reference = window->kind == WINDOW_ALL && !window->is_long &&
				    window->other_slowdown == slowdown;
		if (!is_reference && window->kind != WINDOW_PLAIN)
			continue;
		struct slice_sum *sum = is_reference ? &slowed : &plain;
		sum->work_ns += costs->windows[i].work_ns;
		sum->visits += costs->windows[i].visits;
	}
	return log(slowed.work_ns / slowed.visits / (plain.work_ns / plain.visits));
}

bool progress_sheds_work(const struct experiments *experiments, const struct window_costs *costs,
			 uint32_t slowdown)
{
	AUTO(vec_release) VEC(double) changes = {0};
	for (uint32_t i = 0; i < experiments->windows.count; i = window_round_end(experiments, i)) {
		double change = change_of_work(experiments, costs, slowdown, i);
		if (isfinite(change))
			VEC_PUSH(&changes, change);
	}
	if (changes.count < 2)
		return false;
	struct estimate change = statistics_mean(changes.items, changes.count);
	return change.value < log(1 - LEAST_SHED_WORK) && change.high < change.value / 2;
}

typedef VEC(double) count_list;

/// Of the requests in flight at the end of each slice of one run.
static bool floor_rises(count_list *open)
{
	if (open->count < LEAST_SLICES_FOR_FLOOR)
		return false;
	size_t third = open->count / 3;
	double first_floor = statistics_quantile(open->items, third, 0);
	double first_ceiling = statistics_quantile(open->items, third, 1);
	double last_floor = statistics_quantile(open->items + open->count - third, third, 0);
	return last_floor >= first_ceiling &&
	       last_floor - first_floor >=
		       fmax(1, LEAST_RISE_OF_FLOOR * first_floor) + (first_floor > 0);
}

bool progress_leaks_requests(const struct experiments *experiments, struct point_id point)
{
	AUTO(vec_release) count_list open = {0};
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->point.index != point.index)
			continue;
		if (starts_run(experiments, slice)) {
			if (floor_rises(&open))
				return true;
			open.count = 0;
		}
		double before = open.count ? VEC_LAST(&open) : 0;
		VEC_PUSH(&open, before + (double)slice->arrivals - (double)slice->visits);
	}
	return floor_rises(&open);
}
