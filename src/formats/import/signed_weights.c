#include "formats/import/signed_weights.h"

#include <sys/param.h>

#include "profile/format.h"

void signed_weights_add(struct signed_weights *weights, struct import *import, struct weight weight,
			bool is_negative)
{
	if (!is_negative) {
		import_add_weight(import, weight);
	} else if (weight.value > MAX_WEIGHT_SUM - weights->negative_sum) {
		import_refuse(import, "its negative values add up to less than -2^62");
	} else {
		weights->negative_sum += weight.value;
		VEC_PUSH(&weights->negative, weight);
	}
}

static uint64_t weight_key(const struct weight *weight)
{
	return index_pair(weight->stack.index,
			  weight->thread.index * MAX_METRICS + weight->metric.index);
}

static void cancel_out(weight_list *positive, weight_list *negative)
{
	AUTO(index_map_release) struct index_map by_key = {0};
	for (size_t i = 0; i < positive->count; i++)
		index_map_put(&by_key, weight_key(&positive->items[i]), i);
	VEC_FOREACH(weight, negative) {
		uint32_t index = index_map_get(&by_key, weight_key(weight));
		if (index == NO_INDEX)
			continue;
		uint64_t common = MIN(weight->value, positive->items[index].value);
		positive->items[index].value -= common;
		weight->value -= common;
	}
}

static bool add_half(struct import *import, struct metric metric, const char *suffix)
{
	AUTO(memory_release) char *name = string_format("%s%s", metric.name, suffix);
	metric.name = name;
	size_t count = import->profile.metrics.count;
	import_metric(import, metric);
	if (import->profile.metrics.count == count)
		import_refuse(import, "it has two metrics called %s", name);
	return import->profile.metrics.count > count;
}

bool signed_metrics_split(struct import *import, const bool *is_signed, uint32_t *new_ids)
{
	struct profile *profile = &import->profile;
	struct metric old[MAX_METRICS];
	size_t count = profile->metrics.count;
	for (size_t i = 0; i < count; i++)
		old[i] = profile->metrics.items[i];
	profile->metrics.count = 0;
	for (size_t i = 0; i < count; i++) {
		new_ids[i] = profile->metrics.count;
		if (!add_half(import, old[i], is_signed[i] ? SUFFIX_INCREASE : "") ||
		    (is_signed[i] && !add_half(import, old[i], SUFFIX_DECREASE)))
			return false;
	}
	return true;
}

void signed_weights_finish(struct signed_weights *weights, struct import *import)
{
	if (weights->negative.count == 0)
		return;
	weight_list *all = import_weights(import);
	weight_list_compact(&weights->negative);
	cancel_out(all, &weights->negative);

	bool is_signed[MAX_METRICS] = {0};
	VEC_FOREACH(weight, &weights->negative)
		is_signed[weight->metric.index] |= weight->value > 0;
	uint32_t new_ids[MAX_METRICS];
	if (!signed_metrics_split(import, is_signed, new_ids))
		return;
	// How many samples lie behind a difference is not known.
	VEC_FOREACH(weight, all)
		*weight = (struct weight){weight->thread,
					  weight->stack,
					  {new_ids[weight->metric.index]},
					  0,
					  weight->value};
	VEC_FOREACH(weight, &weights->negative)
		if (weight->value > 0)
			VEC_PUSH(all, (struct weight){weight->thread,
						      weight->stack,
						      {new_ids[weight->metric.index] + 1},
						      0,
						      weight->value});
	profile_set_fact(&import->profile, (struct fact){.name = FACT_SAMPLE_COUNT});
}

void signed_weights_release(struct signed_weights *weights)
{
	vec_release(&weights->negative);
}
