#include "profile/experiments.h"

#include "base/sorted.h"
#include "profile/profile.h"

struct point_id profile_intern_point(struct profile *profile, struct progress_point point)
{
	struct experiments *experiments = &profile->experiments;
	point.name = string_table_keep(&profile->strings, point.name);
	for (uint32_t i = 0; i < experiments->points.count; i++) {
		const struct progress_point *known = &experiments->points.items[i];
		if (known->name == point.name && known->kind == point.kind)
			return (struct point_id){i};
	}
	VEC_PUSH(&experiments->points, point);
	return (struct point_id){experiments->points.count - 1};
}

void experiments_merge(struct profile *whole, const struct experiments *part,
		       const uint32_t *frames)
{
	struct experiments *all = &whole->experiments;
	uint32_t first_window = all->windows.count;
	AUTO(memory_release)
	struct point_id *points = memory_new(part->points.count, sizeof(*points));
	for (size_t i = 0; i < part->points.count; i++)
		points[i] = profile_intern_point(whole, part->points.items[i]);

	VEC_FOREACH(window, &part->windows)
		VEC_PUSH(&all->windows, *window);
	VEC_FOREACH(mark, &part->marks)
		VEC_PUSH(&all->marks, (struct window_mark){first_window + mark->window,
							   {frames[mark->line.index]}});
	VEC_FOREACH(slice, &part->slices) {
		VEC_PUSH(&all->slices, *slice);
		VEC_LAST(&all->slices).window += first_window;
		VEC_LAST(&all->slices).point = points[slice->point.index];
	}
	VEC_FOREACH(time, &part->line_times) {
		VEC_PUSH(&all->line_times, *time);
		VEC_LAST(&all->line_times).line.index = frames[time->line.index];
		VEC_LAST(&all->line_times).since_window += first_window;
	}
	VEC_FOREACH(wait, &part->waits) {
		VEC_PUSH(&all->waits, *wait);
		VEC_LAST(&all->waits).window += first_window;
	}
}

void experiments_release(struct experiments *experiments)
{
	vec_release(&experiments->points);
	vec_release(&experiments->windows);
	vec_release(&experiments->marks);
	vec_release(&experiments->slices);
	vec_release(&experiments->line_times);
	vec_release(&experiments->waits);
}

struct mark_list window_marks(const struct experiments *experiments, uint32_t window)
{
	size_t first = window ? VEC_COUNT_UP_TO(&experiments->marks, window, window - 1) : 0;
	size_t end = VEC_COUNT_UP_TO(&experiments->marks, window, window);
	return (struct mark_list){end > first ? experiments->marks.items + first : NULL,
				  end - first};
}

uint32_t window_round_end(const struct experiments *experiments, uint32_t window)
{
	do
		window++;
	while (window < experiments->windows.count &&
	       !experiments->windows.items[window].opens_round);
	return window;
}
