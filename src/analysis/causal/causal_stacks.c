#include "analysis/causal/causal_stacks.h"

static void add_lines(struct stack_set *out, const char *name, line_samples_list lines)
{
	struct metric_id metric =
		profile_add_metric(&out->profile, (struct metric){name, UNIT_NS, BASIS_SAMPLED});
	VEC_FOREACH(line, &lines)
		VEC_PUSH(&out->weights, (struct weight){
						.stack = profile_intern_stack(
							&out->profile, STACK_ROOT, line->line),
						.metric = metric,
						.samples = line->samples,
						.value = line->time_ns,
					});
	vec_release(&lines);
}

void causal_runs_stacks(const struct causal_runs *runs, struct stack_set *out)
{
	const struct profile *from = &runs->profile;
	struct profile *profile = &out->profile;
	profile->kind = string_table_keep(&profile->strings, from->kind);
	VEC_FOREACH(word, &from->command)
		string_list_add(&profile->command, *word);
	VEC_FOREACH(module, &from->modules)
		profile_intern_module(profile, *module);
	VEC_FOREACH(function, &from->functions)
		profile_intern_function(profile, *function);
	VEC_FOREACH(frame, &from->frames)
		profile_intern_frame(profile, *frame);
	VEC_FOREACH(fact, &from->facts)
		if (fact->subject != FACT_OF_THREAD)
			profile_set_fact(profile, *fact);
	profile_add_thread(profile, (struct thread){.name = "", .program = ""});
	add_lines(out, METRIC_CPU_TIME, causal_runs_busy_lines(runs));
	add_lines(out, METRIC_OFF_CPU_TIME, causal_runs_blocked_lines(runs, NULL));
}
