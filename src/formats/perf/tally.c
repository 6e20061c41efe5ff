#include "formats/perf/tally.h"

#include "base/text.h"
#include "profile/format.h"

enum {
	MAX_SHOWN_EVENTS = MAX_METRICS / 2
};

void tally_add_event(struct tally *tally, const char *name, const char *unit)
{
	name = string_table_keep(&tally->import->profile.strings, name);
	VEC_PUSH(&tally->events, (struct tallied_event){.name = name, .unit = unit});
}

void tally_add(struct tally *tally, uint32_t event, struct thread_id thread, struct stack_id stack,
	       uint64_t period)
{
	struct index_map *map = &tally->first_weights;
	uint64_t key = index_pair(thread.index, stack.index);
	uint32_t index = index_map_get(map, key);
	if (index != NO_INDEX && tally->weights.items[index].metric.index != event) {
		map = &tally->other_weights;
		key = index_pair(index, event);
		index = index_map_get(map, key);
	}
	if (index == NO_INDEX) {
		index = tally->weights.count;
		index_map_put(map, key, index);
		VEC_PUSH(&tally->weights, (struct weight){thread, stack, .metric = {event}});
		if (index == MAX_STACKS)
			import_refuse(tally->import, "it has more than %s distinct stacks",
				      text_count(MAX_STACKS).text);
	}
	struct weight *weight = &tally->weights.items[index];
	weight->samples++;
	tally->events.items[event].samples++;
	// Such a sum is refused later.
	if (__builtin_add_overflow(weight->value, period, &weight->value))
		weight->value = UINT64_MAX;
}

static int compare_falling_samples(const void *left, const void *right, void *context)
{
	const struct tallied_event *events = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = COMPARE(events[b].samples, events[a].samples);
	return order ? order : COMPARE(a, b);
}

/// Takes the samples from the rarest events, if there is no room for all.
static void drop_rare_events(struct tally *tally)
{
	AUTO(vec_release) VEC(uint32_t) order = {0};
	VEC_FOREACH(event, &tally->events)
		if (event->samples > 0)
			VEC_PUSH(&order, event - tally->events.items);
	if (order.count <= MAX_SHOWN_EVENTS)
		return;
	qsort_r(order.items, order.count, sizeof(*order.items), compare_falling_samples,
		tally->events.items);
	uint64_t dropped = 0;
	for (size_t i = MAX_SHOWN_EVENTS; i < order.count; i++) {
		dropped += tally->events.items[order.items[i]].samples;
		tally->events.items[order.items[i]].samples = 0;
	}
	profile_add_warning(
		&tally->import->profile,
		"only the %d most frequent of %zu events are shown, which leaves out %s "
		"sample%s",
		MAX_SHOWN_EVENTS, order.count, text_count(dropped).text, text_plural(dropped));
}

/// One event can be recorded twice, as with two filters.
static struct metric_id add_metric(struct profile *profile, const char *name, const char *unit)
{
	AUTO(memory_release) char *unique = string_copy(name);
	for (unsigned number = 2; profile_find_metric(profile, unique).index != NO_INDEX;
	     number++) {
		free(unique);
		unique = string_format("%s#%u", name, number);
	}
	return profile_add_metric(profile, (struct metric){unique, unit, BASIS_SAMPLED});
}

/// The metric of its samples follows the one that is returned.
static struct metric_id add_metrics(struct import *import, const struct tallied_event *event)
{
	struct metric_id id = add_metric(&import->profile, event->name, event->unit);
	AUTO(memory_release)
	char *name = string_format("%s-samples", import->profile.metrics.items[id.index].name);
	add_metric(&import->profile, name, UNIT_COUNT);
	if (strcmp(event->unit, UNIT_SAMPLES) == 0)
		import_note(import,
			    "the file has no periods, so each sample counts as 1, and shares "
			    "are off where perf varied the period");
	return id;
}

void tally_finish(struct tally *tally)
{
	struct import *import = tally->import;
	drop_rare_events(tally);
	AUTO(memory_release) uint32_t *metrics = indices_new(tally->events.count);
	uint64_t samples = 0;
	VEC_FOREACH(event, &tally->events) {
		if (event->samples > 0)
			metrics[event - tally->events.items] = add_metrics(import, event).index;
		samples += event->samples;
	}
	profile_set_count(&import->profile, FACT_SAMPLE_COUNT, samples);

	VEC_FOREACH(tallied, &tally->weights) {
		struct weight weight = *tallied;
		weight.metric.index = metrics[tallied->metric.index];
		if (weight.metric.index == NO_INDEX)
			continue;
		import_add_weight(import, weight);
		weight.metric.index++;
		weight.value = weight.samples;
		import_add_weight(import, weight);
	}
}

void tally_release(struct tally *tally)
{
	vec_release(&tally->events);
	vec_release(&tally->weights);
	index_map_release(&tally->first_weights);
	index_map_release(&tally->other_weights);
}

void tally_note_lack_of_callers(struct tally *tally)
{
	import_note(tally->import, "the samples have no callers, so a function's total leaves out "
				   "what it calls; record with --call-graph dwarf");
}
