#include "analysis/paired_stacks.h"

#include "profile/facts.h"

void paired_stacks_begin(struct stack_set *out, const struct comparison *comparison,
			 const char *kind)
{
	struct profile *profile = &out->profile;
	profile->kind = string_table_keep(&profile->strings, kind);
	struct metric metric = comparison->profile.metrics.items[0];
	profile_add_metric(profile, (struct metric){"new", metric.unit, metric.basis});
	profile_add_metric(profile, (struct metric){"old", metric.unit, metric.basis});
	profile_add_thread(profile, (struct thread){.name = "", .program = ""});
	VEC_FOREACH(module, &comparison->profile.modules)
		profile_intern_module(profile, *module);
	VEC_FOREACH(function, &comparison->profile.functions)
		profile_intern_function(profile, *function);
}

static void copy_kinds(struct profile *whole, const struct profile *part, const uint32_t *ids)
{
	static const char *const names[] = {FACT_REGION, FACT_UNRESOLVED};
	for (uint32_t i = 0; i < part->functions.count; i++)
		for (size_t name = 0; ids[i] != NO_INDEX && name < ARRAY_LENGTH(names); name++) {
			const struct fact *fact =
				profile_find_fact(part, FACT_OF_FUNCTION, i, names[name]);
			if (fact)
				profile_set_fact(whole,
						 (struct fact){FACT_OF_FUNCTION, ids[i], fact->name,
							       fact->number, .text = fact->text});
		}
}

void paired_stacks_add(struct stack_set *out, const struct comparison *comparison, enum side side,
		       const struct stack_set *stacks, struct metric_id metric)
{
	const struct profile *part = &stacks->profile;
	const uint32_t *function_ids = comparison->function_ids[side];
	copy_kinds(&out->profile, part, function_ids);
	AUTO(memory_release) uint32_t *frames = indices_new(part->frames.count);
	for (size_t i = 0; i < part->frames.count; i++) {
		struct frame frame = {{function_ids[part->frames.items[i].function.index]},
				      .inlined = part->frames.items[i].inlined};
		if (frame.function.index != NO_INDEX)
			frames[i] = profile_intern_frame(&out->profile, frame).index;
	}

	// A function without a row is in no stack that has any of this metric.
	AUTO(memory_release) struct stack_id *ids = memory_new(part->stacks.count, sizeof(*ids));
	for (size_t i = 0; i < part->stacks.count; i++) {
		struct stack stack = part->stacks.items[i];
		struct frame_id frame = {frames[stack.frame.index]};
		ids[i] = stack_is_base(stack.parent) ? stack.parent : ids[stack.parent.index];
		if (frame.index != NO_INDEX)
			ids[i] = profile_intern_stack(&out->profile, ids[i], frame);
	}
	VEC_FOREACH(weight, &stacks->weights)
		if (weight->metric.index == metric.index &&
		    !stack_is_base(ids[weight->stack.index]))
			VEC_PUSH(&out->weights, (struct weight){.stack = ids[weight->stack.index],
								.metric = paired_metric(side),
								.samples = weight->samples,
								.value = weight->value});
}
