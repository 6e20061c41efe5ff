#include "analysis/causal/causal_runs.h"

#include <string.h>

#include "base/file.h"
#include "profile/merge.h"
#include "profile/reader.h"

bool causal_runs_are_in(const char *path)
{
	if (!path_is_regular_file(path))
		return false;
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release) struct error *err = profile_reader_open(path, &reader);
	return !err && strcmp(profile_reader_profile(reader)->kind, KIND_CAUSAL) == 0;
}

/// The file's first facts come with its description.
static struct error *check_alike(struct profile *whole, struct profile_reader *reader,
				 const char *path)
{
	profile_reader_read_ahead(reader);
	const struct profile *part = profile_reader_profile(reader);
	const char *const fact_names[] = {FACT_PROGRAM_BUILD, FACT_SCOPE};
	for (size_t i = 0; i < ARRAY_LENGTH(fact_names); i++) {
		const char *earlier = profile_text(whole, FACT_OF_RUN, 0, fact_names[i]);
		const char *own = profile_text(part, FACT_OF_RUN, 0, fact_names[i]);
		if (earlier && own && strcmp(earlier, own) != 0)
			return error_hint(
				error_new(
					"%s is of another program, build or scope than the files before it",
					path),
				"report them one at a time");
	}
	if (!profile_has_same_arguments(whole, part))
		profile_add_warning(
			whole,
			"the runs had different arguments, so each gain is a mean over different work");
	return NULL;
}

struct error *causal_runs_add_file(struct causal_runs *runs, const char *path)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	if (err)
		return err;
	const struct profile *part = profile_reader_profile(reader);
	if (strcmp(part->kind, KIND_CAUSAL) != 0)
		return error_hint(
			error_new("%s is a %s, and has no experiments", path, profile_noun(part)),
			"name a profile from `hotseat causal`");
	err = runs->profile.kind ? check_alike(&runs->profile, reader, path) : NULL;
	if (err)
		return err;

	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &runs->profile, .part = part};
	for (weight_list *weights; (weights = profile_reader_next_weights(reader));) {
		profile_merge_weights(&merge, weights);
		VEC_FOREACH(weight, weights)
			VEC_PUSH(&runs->blocked, *weight);
	}
	profile_merge_finish(&merge);
	weight_list_compact(&runs->blocked);
	return NULL;
}

void causal_runs_release(struct causal_runs *runs)
{
	profile_release(&runs->profile);
	vec_release(&runs->blocked);
}

static int compare_longest_first(const void *left_item, const void *right_item)
{
	const struct line_samples *left = left_item;
	const struct line_samples *right = right_item;
	int order = COMPARE(right->time_ns, left->time_ns);
	return order ? order : COMPARE(left->line.index, right->line.index);
}

static void add_to_line(line_samples_list *lines, struct index_map *by_frame,
			struct line_samples more)
{
	uint32_t index = index_map_get(by_frame, more.line.index);
	if (index != NO_INDEX) {
		lines->items[index].time_ns += more.time_ns;
		lines->items[index].samples += more.samples;
	} else if (more.time_ns > 0) {
		index_map_put(by_frame, more.line.index, (uint32_t)lines->count);
		VEC_PUSH(lines, more);
	}
}

line_samples_list causal_runs_busy_lines(const struct causal_runs *runs)
{
	uint64_t sample_ns = profile_count(&runs->profile, FACT_OF_RUN, 0, FACT_SAMPLE_NS);
	line_samples_list lines = {0};
	AUTO(index_map_release) struct index_map by_frame = {0};
	VEC_FOREACH(time, &runs->profile.experiments.line_times)
		add_to_line(&lines, &by_frame,
			    (struct line_samples){time->line, time->samples * sample_ns,
						  time->samples});
	VEC_SORT(&lines, compare_longest_first);
	return lines;
}

line_samples_list causal_runs_blocked_lines(const struct causal_runs *runs,
					    const char *latency_point)
{
	AUTO(memory_release)
	char *name = latency_point ? string_format(METRIC_BLOCKED_IN "%s", latency_point) : NULL;
	struct metric_id metric =
		profile_find_metric(&runs->profile, name ? name : METRIC_OFF_CPU_TIME);
	line_samples_list lines = {0};
	AUTO(index_map_release) struct index_map by_frame = {0};
	VEC_FOREACH(weight, &runs->blocked) {
		struct frame_id line = runs->profile.stacks.items[weight->stack.index].frame;
		if (weight->metric.index == metric.index)
			add_to_line(&lines, &by_frame,
				    (struct line_samples){line, weight->value, weight->samples});
	}
	VEC_SORT(&lines, compare_longest_first);
	return lines;
}

size_t causal_runs_count_experiments(const struct causal_runs *runs)
{
	const struct experiments *experiments = &runs->profile.experiments;
	AUTO(index_map_release) struct index_map windows = {0};
	VEC_FOREACH(slice, &experiments->slices)
		if (!window_slows_nothing(&experiments->windows.items[slice->window]))
			index_map_put(&windows, slice->window, 0);
	return windows.count;
}
