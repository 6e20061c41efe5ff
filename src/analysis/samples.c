#include "analysis/samples.h"

#include <string.h>

#include "analysis/usage.h"
#include "profile/facts.h"

static void count_samples(struct summary *summary, const struct profile *profile,
			  const weight_list *weights)
{
	AUTO(memory_release) bool *is_cut = memory_new(profile->stacks.count, sizeof(bool));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack_id parent = profile->stacks.items[i].parent;
		is_cut[i] = stack_is_base(parent) ? parent.index == STACK_CUT.index
						  : is_cut[parent.index];
	}
	VEC_FOREACH(weight, weights) {
		struct frame_id frame = profile->stacks.items[weight->stack.index].frame;
		uint32_t function = profile->frames.items[frame.index].function.index;
		summary->cpu_ns += weight->value;
		summary->samples += weight->samples;
		if (is_cut[weight->stack.index])
			summary->cut_samples += weight->samples;
		if (profile_count(profile, FACT_OF_FUNCTION, function, FACT_UNRESOLVED))
			summary->unresolved_samples += weight->samples;
	}
}

static void credit_samples(struct summary *summary, const struct profile *profile,
			   const weight_list *weights)
{
	AUTO(memory_release) uint32_t *owners = memory_new(profile->stacks.count, sizeof(*owners));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		uint32_t function = profile->frames.items[stack.frame.index].function.index;
		if (profile_find_fact(profile, FACT_OF_FUNCTION, function, FACT_PREDICTED_SHARE))
			owners[i] = function;
		else
			owners[i] =
				stack_is_base(stack.parent) ? NO_INDEX : owners[stack.parent.index];
	}
	VEC_FOREACH(weight, weights) {
		uint32_t owner = owners[weight->stack.index];
		if (owner != NO_INDEX)
			summary->functions.items[owner].cpu_credited_ns += weight->value;
	}
}

void summary_add_samples(struct summary *summary, const struct profile *profile,
			 const weight_list *weights)
{
	AUTO(vec_release) weight_list sampled = {0};
	VEC_FOREACH(weight, weights)
		if (strcmp(profile->metrics.items[weight->metric.index].name, METRIC_CPU_TIME) == 0)
			VEC_PUSH(&sampled, *weight);
	if (sampled.count == 0)
		return;
	count_samples(summary, profile, &sampled);
	credit_samples(summary, profile, &sampled);

	AUTO(usage_table_release) struct usage_table table = usage_by_function(profile, &sampled);
	for (size_t row = 0; row < table.keys.count; row++) {
		const struct usage *usage = usage_at(&table, row, sampled.items[0].metric);
		struct call_stats *stats = &summary->functions.items[table.keys.items[row]];
		stats->cpu_self_ns = usage->self.value;
		stats->cpu_total_ns = usage->total.value;
	}
}
