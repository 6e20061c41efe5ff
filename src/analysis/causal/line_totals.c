#include "analysis/causal/line_totals.h"

#include <sys/param.h>

#define NEARLY_ALL 0.97

static uint32_t key_of(const struct profile *profile, struct frame_id line, bool of_function)
{
	return of_function ? profile->frames.items[line.index].function.index : line.index;
}

static void add_total(line_total_list *list, struct index_map *places, uint32_t key,
		      struct line_total total)
{
	uint32_t place = index_map_get(places, key);
	if (place == NO_INDEX) {
		index_map_put(places, key, list->count);
		VEC_PUSH(list, total);
		return;
	}
	list->items[place].samples += total.samples;
	list->items[place].kernel_samples += total.kernel_samples;
	list->items[place].share += total.share;
	list->items[place].time_share += total.time_share;
	list->items[place].since_window = MIN(list->items[place].since_window, total.since_window);
}

static int compare_totals(const void *left_item, const void *right_item)
{
	const struct line_total *left = left_item;
	const struct line_total *right = right_item;
	if (left->share != right->share)
		return COMPARE(right->share, left->share);
	return left->samples != right->samples ? COMPARE(right->samples, left->samples)
					       : COMPARE(left->line.index, right->line.index);
}

static void sort_totals(line_total_list *list, struct index_map *places,
			const struct profile *profile, bool of_function)
{
	VEC_SORT(list, compare_totals);
	for (uint32_t i = 0; i < list->count; i++)
		index_map_put(places, key_of(profile, list->items[i].line, of_function), i);
}

struct line_totals line_totals_sum(const struct profile *profile)
{
	struct line_totals totals = {0};
	double plain_ns = 0;
	double apportioned_ns = 0;
	VEC_FOREACH(time, &profile->experiments.line_times) {
		plain_ns += (double)time->plain_ns;
		apportioned_ns += (double)time->apportioned_ns;
		totals.samples += time->samples;
	}
	VEC_FOREACH(time, &profile->experiments.line_times) {
		double share = plain_ns > 0 ? (double)time->plain_ns / plain_ns : 0;
		double time_share =
			apportioned_ns > 0 ? (double)time->apportioned_ns / apportioned_ns : 0;
		add_total(&totals.lines, &totals.by_line, time->line.index,
			  (struct line_total){time->line, time->samples, share, time->since_window,
					      time->kernel_samples, time_share});
	}
	sort_totals(&totals.lines, &totals.by_line, profile, false);
	VEC_FOREACH(line, &totals.lines)
		add_total(&totals.functions, &totals.by_function, key_of(profile, line->line, true),
			  *line);
	sort_totals(&totals.functions, &totals.by_function, profile, true);
	return totals;
}

const struct line_total *line_totals_find(const struct line_totals *totals,
					  const struct profile *profile, struct frame_id line,
					  bool of_function)
{
	uint32_t place = index_map_get(of_function ? &totals->by_function : &totals->by_line,
				       key_of(profile, line, of_function));
	if (place == NO_INDEX)
		return NULL;
	return of_function ? &totals->functions.items[place] : &totals->lines.items[place];
}

void line_totals_release(struct line_totals *totals)
{
	vec_release(&totals->lines);
	vec_release(&totals->functions);
	index_map_release(&totals->by_line);
	index_map_release(&totals->by_function);
}

bool line_fills_function(const struct line_totals *totals, const struct profile *profile,
			 struct frame_id line)
{
	const struct line_total *own = line_totals_find(totals, profile, line, false);
	const struct line_total *function = line_totals_find(totals, profile, line, true);
	return own && own->share > 0 && own->share >= NEARLY_ALL * function->share;
}
