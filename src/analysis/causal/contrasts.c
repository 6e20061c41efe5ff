#include "analysis/causal/contrasts.h"

#include "analysis/causal/screening.h"
#include "base/statistics.h"

#define LARGEST_TRIMMED_SHIFT 0.025
/// Of the marked lines' share of the work, from window to window, if the program has no phases.
#define STEADY_SHARE_DEVIATION 0.025

/// One comparison, with its result as the mean's value.
struct result {
	struct contrast contrast;
	/// Of the work in its window. NaN if it is not of one window.
	double marked_share;
};

typedef VEC(struct result) result_list;

struct round {
	const struct profile *profile;
	const struct window_costs *costs;
	uint32_t first;
	uint32_t end;
	result_list *results;
};

struct reference {
	double cost_ns;
	double work_ns;
};

static const struct window *window_at(const struct round *round, uint32_t index)
{
	return &round->profile->experiments.windows.items[index];
}

static double work_per_visit_ns(const struct round *round, uint32_t window)
{
	const struct slice_sum *sum = &round->costs->windows[window];
	return sum->visits > 0 ? sum->work_ns / sum->visits : NAN;
}

/// The median of the windows that slow everything so much. NaN if there are none.
static struct reference find_reference(const struct round *round, uint32_t slowdown)
{
	AUTO(vec_release) VEC(double) costs_ns = {0};
	struct moments work = {0};
	for (uint32_t i = round->first; i < round->end; i++) {
		const struct window *window = window_at(round, i);
		double cost_ns = window_cost_ns(round->costs, i);
		if ((window->kind != WINDOW_ALL && window->kind != WINDOW_PLAIN) ||
		    window->other_slowdown != slowdown || window->is_long || isnan(cost_ns))
			continue;
		VEC_PUSH(&costs_ns, cost_ns);
		moments_add(&work, work_per_visit_ns(round, i));
	}
	return (struct reference){statistics_quantile(costs_ns.items, costs_ns.count, 0.5),
				  work.mean};
}

static void add_result(const struct round *round, struct result result, enum contrast_kind kind,
		       double value)
{
	result.contrast.kind = kind;
	result.contrast.mean.value = value;
	if (isfinite(value))
		VEC_PUSH(round->results, result);
}

static void compare_self_checks(const struct round *round)
{
	double plain_ns = find_reference(round, FULL_SPEED).cost_ns;
	AUTO(index_map_release) struct index_map done = {0};
	for (uint32_t i = round->first; i < round->end; i++) {
		uint32_t slowdown = window_at(round, i)->other_slowdown;
		if (window_at(round, i)->kind != WINDOW_ALL ||
		    index_map_get(&done, slowdown) != NO_INDEX)
			continue;
		index_map_put(&done, slowdown, i);
		add_result(round, (struct result){{.slowdown = slowdown}, NAN}, CONTRAST_SELF_CHECK,
			   find_reference(round, slowdown).cost_ns /
				   (plain_ns * slowdown / FULL_SPEED));
	}
}

static void compare_subject(const struct round *round, uint32_t index)
{
	const struct window *window = window_at(round, index);
	const struct slice_sum *sum = &round->costs->windows[index];
	struct result result = {
		.contrast.subject_key = window_subject_key(round->profile, index),
		.contrast.slowdown = window->other_slowdown,
		.marked_share = sum->marked_ns / sum->work_ns,
	};
	if (result.contrast.subject_key == 0 || window->kind == WINDOW_SCREEN)
		return;
	struct reference reference = find_reference(round, window->other_slowdown);
	double ratio = window_cost_share(round->costs, index, reference.cost_ns);
	if (window->kind == WINDOW_LINE_ALONE || window->kind == WINDOW_FUNCTION_ALONE) {
		double added = (double)window->marked_slowdown / FULL_SPEED - 1;
		add_result(round, result, CONTRAST_SLOPE, added > 0 ? (ratio - 1) / added : NAN);
	} else if (window->kind == WINDOW_BUT_LINE || window->kind == WINDOW_BUT_FUNCTION) {
		result.contrast.speedup_percent = window_speedup_percent(window);
		add_result(round, result, CONTRAST_DIRECT, 1 - ratio);
		if (reference.work_ns > 0)
			add_result(round, result, CONTRAST_WORK,
				   1 - work_per_visit_ns(round, index) / reference.work_ns);
	}
}

static double find_screening_reference_ns(const struct round *round)
{
	for (uint32_t i = round->first; i < round->end; i++)
		if (window_at(round, i)->kind == WINDOW_SCREEN)
			return find_reference(round, window_at(round, i)->other_slowdown).cost_ns;
	return NAN;
}

static int compare_contrasts(const void *left_item, const void *right_item)
{
	const struct contrast *left = left_item;
	const struct contrast *right = right_item;
	if (left->subject_key != right->subject_key)
		return COMPARE(left->subject_key, right->subject_key);
	if (left->kind != right->kind)
		return COMPARE(left->kind, right->kind);
	if (left->speedup_percent != right->speedup_percent)
		return COMPARE(left->speedup_percent, right->speedup_percent);
	return COMPARE(left->slowdown, right->slowdown);
}

static int compare_results(const void *left, const void *right)
{
	return compare_contrasts(&((const struct result *)left)->contrast,
				 &((const struct result *)right)->contrast);
}

/// A phase of the program changes the mix of its work, and a disturbance does not.
static bool may_have_phases(const struct moments *shares)
{
	return !(sqrt(shares->squares / (double)shares->count) <= STEADY_SHARE_DEVIATION);
}

/// Disturbed rounds are left out by trimming a quarter at each end. What is trimmed may also be a
/// short phase of the program, so the interval reaches to where a light trimming puts the mean.
static struct estimate average_rounds(double *values, size_t count, bool has_phases)
{
	size_t quarter = count < 5 ? 0 : count / 4;
	struct estimate heavy = statistics_trimmed_mean(values, count, quarter);
	struct estimate light =
		statistics_trimmed_mean(values, count, quarter ? (count + 5) / 10 : 0);
	double shift = light.value - heavy.value;
	if (has_phases && fabs(shift) > LARGEST_TRIMMED_SHIFT)
		return estimate_around(light.value,
				       hypot(estimate_margin(light),
					     statistics_mean(values, count).value - light.value));
	return estimate_around(heavy.value, hypot(estimate_margin(heavy),
						  fmin(fabs(shift), LARGEST_TRIMMED_SHIFT)));
}

contrast_list contrasts_take(const struct profile *profile, const struct window_costs *costs)
{
	AUTO(vec_release) result_list results = {0};
	AUTO(screening_release) struct screening screening = {0};
	struct round round = {.profile = profile, .costs = costs, .results = &results};
	for (; round.first < profile->experiments.windows.count; round.first = round.end) {
		round.end = window_round_end(&profile->experiments, round.first);
		compare_self_checks(&round);
		screen_round(&screening, profile, costs, round.first,
			     find_screening_reference_ns(&round));
		for (uint32_t i = round.first; i < round.end; i++)
			compare_subject(&round, i);
	}
	VEC_SORT(&results, compare_results);

	contrast_list contrasts = {0};
	AUTO(vec_release) VEC(double) values = {0};
	for (size_t first = 0, end = 0; first < results.count; first = end) {
		struct contrast contrast = results.items[first].contrast;
		struct moments shares = {0};
		values.count = 0;
		for (; end < results.count &&
		       !compare_contrasts(&contrast, &results.items[end].contrast);
		     end++) {
			VEC_PUSH(&values, results.items[end].contrast.mean.value);
			moments_add(&shares, results.items[end].marked_share);
		}
		contrast.rounds = values.count;
		contrast.mean =
			average_rounds(values.items, values.count, may_have_phases(&shares));
		VEC_PUSH(&contrasts, contrast);
	}
	screening_conclude(&screening, &contrasts);
	VEC_SORT(&contrasts, compare_contrasts);
	return contrasts;
}

const struct contrast *contrasts_find(const contrast_list *contrasts, struct contrast wanted)
{
	if (contrasts->count == 0)
		return NULL;
	return bsearch(&wanted, contrasts->items, contrasts->count, sizeof(wanted),
		       compare_contrasts);
}
