#include "analysis/causal/settling.h"

#include <math.h>
#include <sys/param.h>

#include "base/sorted.h"

/// A change of pace that is smaller than this, or than so many times the noise, is no drift.
#define LEAST_DRIFT 0.04
#define DRIFT_IN_SCATTERS 3.0
/// This much counts whatever the noise, which may itself come from a queue.
#define SURE_DRIFT 0.15
/// A drift in one window alone must be so many times the least.
#define LONE_DRIFT_SIZE 1.5
/// A change of pace counts for less unless the work for each visit changes by this share of it.
#define LEAST_WORK_IN_DRIFT 0.12
#define WEIGHT_OF_BARE_DRIFT 0.25
#define MOST_WORK_IN_SERIAL_DRIFT 0.6
/// After the first stage, waiting longer is dear, and the least drift is so many times larger.
#define LATE_DRIFT_FACTOR 1.25
/// Of the work for each visit.
#define SURPLUS_FACTOR 1.06
/// One in so many.
#define FEWEST_DRIFTING_OF_QUEUE 3

static double slice_cost_ns(const struct window_slice *slice, enum point_kind kind)
{
	struct slice_sum sum = {0};
	slice_sum_add(&sum, slice);
	return slice_sum_cost_ns(&sum, kind);
}

static double slice_work_ns(const struct window_slice *slice)
{
	return slice->visits ? (double)slice->work_ns / (double)slice->visits : NAN;
}

/// How a stage of a long window differs from the window's last.
struct drift {
	/// For a reference, that of the window before it.
	uint64_t subject_key;
	bool is_of_reference;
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

struct stage {
	/// A quantile of the costs of its slices, and the work for each visit in that slice.
	double cost_ns;
	double work_ns;
};

static int compare_stages(const void *left, const void *right)
{
	return COMPARE(((const struct stage *)left)->cost_ns,
		       ((const struct stage *)right)->cost_ns);
}

/// Of the slices from `*slice` on that are in its stage. Moves on to the next.
static struct stage take_stage(const struct window_slice **slice, const struct window_slice *end,
			       enum point_kind kind, double quantile)
{
	AUTO(vec_release) VEC(struct stage) slices = {0};
	uint64_t end_ns = stage_end_ns((*slice)->age_ns);
	for (; *slice < end && stage_end_ns((*slice)->age_ns) == end_ns; ++*slice)
		if (!isnan(slice_cost_ns(*slice, kind)))
			VEC_PUSH(&slices, (struct stage){slice_cost_ns(*slice, kind),
							 slice_work_ns(*slice)});
	if (slices.count == 0)
		return (struct stage){NAN, NAN};
	VEC_SORT(&slices, compare_stages);
	return slices.items[(size_t)(quantile * (double)(slices.count - 1))];
}

/// While a queue drains, less work is done for each visit. A disturbance leaves that as it is, and
/// visits that are simply smaller change it as much as the pace.
static double change_of_pace(const struct window_costs *costs, struct stage early,
			     struct stage last)
{
	double change = log(early.cost_ns / last.cost_ns);
	if (costs->is_uneven)
		return change;
	double work_share = log(early.work_ns / last.work_ns) / change;
	if (window_costs_are_serial(costs) && work_share > MOST_WORK_IN_SERIAL_DRIFT)
		return 0;
	return work_share >= LEAST_WORK_IN_DRIFT ? change : change * WEIGHT_OF_BARE_DRIFT;
}

static double least_drift(const struct window_costs *costs, uint64_t end_ns)
{
	double scatter = costs->is_uneven ? costs->work_scatter : costs->scatter;
	double noise = scatter * sqrt(fmin(1, 2.0 * FIRST_SLICE_NS / (double)end_ns));
	double least = fmax(LEAST_DRIFT, DRIFT_IN_SCATTERS * noise);
	return costs->is_uneven ? least : fmin(least, SURE_DRIFT);
}

static void add_drifts(const struct window_slice *slice, const struct window_slice *end,
		       struct drift drift, struct window_costs *costs, drift_list *drifts)
{
	struct long_windows *seen = long_windows_of(costs, drift.subject_key);
	if (!drift.is_of_reference) {
		seen->count++;
		seen->longest_ns = MAX(seen->longest_ns, end[-1].age_ns + end[-1].duration_ns);
	}

	const struct window_slice *last_stage = end - 1;
	while (last_stage > slice &&
	       stage_end_ns(last_stage[-1].age_ns) == stage_end_ns(last_stage->age_ns))
		last_stage--;
	struct stage last =
		take_stage(&(const struct window_slice *){last_stage}, end, costs->kind, 0.5);
	bool has_drifted = false;
	double fastest = INFINITY;
	while (slice < last_stage) {
		drift.end_ns = stage_end_ns(slice->age_ns);
		// The fastest slice, so that a drift that ends early in a stage still shows.
		struct stage early =
			take_stage(&slice, last_stage, costs->kind, costs->is_uneven ? 0.5 : 0);
		drift.size = change_of_pace(costs, early, last) / least_drift(costs, drift.end_ns);
		// A queue shows from the start, and fades.
		double own_size = drift.size;
		if (isfinite(fastest))
			drift.size = fmax(own_size, fastest) / LATE_DRIFT_FACTOR;
		fastest = fmin(fastest, own_size);
		if (isfinite(own_size))
			VEC_PUSH(drifts, drift);
		has_drifted |= drift.size < -LONE_DRIFT_SIZE;
	}
	seen->drifted += has_drifted && !drift.is_of_reference;
}

/// The slices are those of the long windows.
static drift_list find_drifts(const struct profile *profile, const slice_list *slices,
			      struct window_costs *costs)
{
	drift_list drifts = {0};
	double first_work_ns = NAN;
	for (size_t first = 0, end; first < slices->count; first = end) {
		uint32_t window = slices->items[first].window;
		end = VEC_COUNT_UP_TO(slices, window, window);
		const struct window *setting = &profile->experiments.windows.items[window];
		if (end - first < 2)
			continue;
		struct drift drift = {.is_of_reference = setting->kind == WINDOW_ALL && window > 0};
		drift.subject_key = window_subject_key(profile, window - drift.is_of_reference);
		// What a window has left in a queue is worked off after it, and needs no settling.
		if (drift.is_of_reference &&
		    first_work_ns > SURPLUS_FACTOR * slice_work_ns(&slices->items[end - 1]))
			continue;
		first_work_ns = slice_work_ns(&slices->items[first]);
		add_drifts(&slices->items[first], slices->items + end, drift, costs, &drifts);
	}
	VEC_SORT_BY(&drifts, end_ns);
	VEC_SORT_BY(&drifts, is_of_reference);
	VEC_SORT_BY(&drifts, subject_key);
	return drifts;
}

/// For the drifts of one subject at one age. A queue drifts the same way each time, which sets it
/// apart from a disturbance.
static bool drifts_agree(const struct drift *drifts, size_t count, bool has_queue)
{
	size_t very_fast = 0;
	size_t fast = 0;
	size_t fairly_fast = 0;
	size_t slow = 0;
	for (size_t i = 0; i < count; i++) {
		very_fast += drifts[i].size < -LONE_DRIFT_SIZE;
		fast += drifts[i].size < -1;
		fairly_fast += drifts[i].size < -0.5;
		slow += drifts[i].size > 1;
	}
	// How long a known queue lasts depends on how full it is, so the longest counts.
	if (has_queue && FEWEST_DRIFTING_OF_QUEUE * very_fast >= count)
		return true;
	// A short queue is empty within the first stage, and changes that little.
	if (drifts->end_ns == FIRST_SLICE_NS && fairly_fast >= 3 && 4 * fairly_fast > 3 * count)
		return true;
	// A queue lets the pace start too high. A start that is too slow may well be a disturbance.
	return (fast >= 2 && 2 * fast > count) || (slow >= 4 && 4 * slow > 3 * count);
}

static void judge_drifts(const drift_list *drifts, struct window_costs *costs)
{
	AUTO(vec_release) drift_list lone = {0};
	// Of the experiments, and of the references.
	uint64_t drifting_ns[2] = {0};
	uint64_t steady_ns[2] = {0};
	for (size_t first = 0, end = 0; first < drifts->count; first = end) {
		const struct drift *drift = &drifts->items[first];
		while (end < drifts->count && drifts->items[end].end_ns == drift->end_ns &&
		       drifts->items[end].is_of_reference == drift->is_of_reference &&
		       drifts->items[end].subject_key == drift->subject_key)
			end++;
		bool has_queue = !drift->is_of_reference &&
				 long_windows_of(costs, drift->subject_key)->drifted >= 2;
		uint64_t *age_ns =
			drifts_agree(drift, end - first, has_queue) ? drifting_ns : steady_ns;
		age_ns[drift->is_of_reference] = MAX(age_ns[drift->is_of_reference], drift->end_ns);
		bool awaits_another = !drift->is_of_reference ||
				      long_windows_of(costs, drift->subject_key)->count < 2;
		if (end - first == 1 && awaits_another && drift->size < -LONE_DRIFT_SIZE)
			VEC_PUSH(&lone, *drift);
	}
	costs->settling_ns = MAX(drifting_ns[0], drifting_ns[1]);
	costs->has_settled = (!drifting_ns[0] || steady_ns[0] > drifting_ns[0]) &&
			     (!drifting_ns[1] || steady_ns[1] > drifting_ns[1]);
	VEC_FOREACH(drift, &lone)
		if (drift->end_ns > costs->settling_ns)
			long_windows_of(costs, drift->subject_key)->has_lone_drift = true;
}

/// Uneven visits hide a drift, and feign others. But when a queue has run full or empty, a thread
/// begins to wait. So the CPU time, with the delays, takes the place of visits and work.
static void count_cpu_time_as_visits(const struct experiments *experiments, slice_list *slices)
{
	VEC_FOREACH(slice, slices) {
		const struct window *window = &experiments->windows.items[slice->window];
		uint64_t marked_ns = MIN(slice->marked_ns, slice->work_ns);
		slice->work_ns = (marked_ns * window->marked_slowdown +
				  (slice->work_ns - marked_ns) * window->other_slowdown) /
				 FULL_SPEED;
		slice->visits = slice->work_ns;
	}
}

void settling_find(const struct profile *profile, const slice_list *slices,
		   struct window_costs *costs)
{
	const struct experiments *experiments = &profile->experiments;
	AUTO(vec_release) slice_list paces = {0};
	VEC_FOREACH(slice, slices)
		if (experiments->windows.items[slice->window].is_long)
			VEC_PUSH(&paces, *slice);
	if (costs->is_uneven)
		count_cpu_time_as_visits(experiments, &paces);
	AUTO(vec_release) drift_list drifts = find_drifts(profile, &paces, costs);
	judge_drifts(&drifts, costs);
}
