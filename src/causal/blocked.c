#include "causal/blocked.h"

#include "base/clock.h"
#include "profile/causal_facts.h"

enum {
	/// Latency points beyond so many get no metric of their own.
	MOST_METRICS = 10
};

#define SKIPPED_PAUSE_NS (10 * NS_PER_MS)

static const line_range_list *ranges_of(struct blocked_tally *tally, uint32_t module)
{
	if (module == NO_INDEX)
		return NULL;
	const struct lined_module *known = tally->candidates->modules.items;
	uint32_t index = index_map_get(&tally->module_indices, module);
	if (index != NO_INDEX)
		return &known[index].ranges;
	const char *path = sleepers_module(tally->sleepers, module)->path;
	for (index = (uint32_t)tally->candidates->modules.count; index-- > 0;)
		if (strcmp(known[index].path, path) == 0) {
			index_map_put(&tally->module_indices, module, index);
			return &known[index].ranges;
		}
	return NULL;
}

static void take_sleeper(void *context, const struct sleeper *sleeper)
{
	struct blocked_tally *tally = context;
	VEC_FOREACH(frame, sleeper->frames) {
		const line_range_list *ranges = ranges_of(tally, frame->module);
		if (!ranges)
			continue;
		struct line_copy copy = line_ranges_find(ranges, frame->address);
		if (copy.line == NO_INDEX)
			continue;
		struct stack_id stack = profile_intern_stack(
			tally->profile, STACK_ROOT,
			candidates_intern(tally->candidates, copy, tally->profile));
		VEC_FOREACH(metric, &tally->metrics)
			VEC_PUSH(&tally->weights,
				 (struct weight){.stack = stack,
						 .metric = *metric,
						 .samples = 1,
						 .value = sleeper->weight * tally->look_ns});
		return;
	}
}

static void use_metric(struct blocked_tally *tally, const char *name)
{
	struct metric_id metric = profile_find_metric(tally->profile, name);
	if (metric.index == NO_INDEX && tally->profile->metrics.count < MOST_METRICS)
		metric = profile_add_metric(tally->profile,
					    (struct metric){name, UNIT_NS, BASIS_SAMPLED});
	if (metric.index != NO_INDEX)
		VEC_PUSH(&tally->metrics, metric);
}

void blocked_tally_look(struct blocked_tally *tally, const pid_list *pids,
			const struct engine_reading *reading)
{
	if (!tally->sleepers)
		tally->sleepers = sleepers_new();
	tally->look_ns = tally->last_look_ns ? reading->time_ns - tally->last_look_ns : 0;
	tally->last_look_ns = reading->time_ns;
	tally->watched_ns += tally->look_ns;

	tally->metrics.count = 0;
	use_metric(tally, METRIC_OFF_CPU_TIME);
	VEC_FOREACH(point, &reading->points) {
		if (point->arrivals <= point->departures)
			continue;
		AUTO(memory_release)
		char *name = string_format(METRIC_BLOCKED_IN "%s", point->name);
		use_metric(tally, name);
	}
	tally->next_look_ns =
		reading->time_ns +
		sleepers_look(tally->sleepers, pids, (struct sleeper_sink){take_sleeper, tally});
}

void blocked_tally_skip(struct blocked_tally *tally)
{
	tally->last_look_ns = clock_now_ns();
	tally->next_look_ns = tally->last_look_ns + SKIPPED_PAUSE_NS;
}

void blocked_tally_release(struct blocked_tally *tally)
{
	sleepers_release(&tally->sleepers);
	vec_release(&tally->weights);
	index_map_release(&tally->module_indices);
	vec_release(&tally->metrics);
}
