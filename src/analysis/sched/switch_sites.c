#include "analysis/sched/switch_sites.h"

#include "profile/sched_run.h"

int switch_sites_compare(const void *left, const void *right)
{
	const struct switch_site *a = left;
	const struct switch_site *b = right;
	if (a->switches != b->switches)
		return COMPARE(b->switches, a->switches);
	if (a->blocked_ns != b->blocked_ns)
		return COMPARE(b->blocked_ns, a->blocked_ns);
	return COMPARE(a->stack.index, b->stack.index);
}

static void add_weight(struct switch_site *site, const struct weight *weight, bool is_time,
		       bool has_own_samples)
{
	*(is_time ? &site->blocked_ns : &site->switches) += weight->value;
	site->samples += has_own_samples ? weight->samples : 0;
}

/// The index of `time` may be NO_INDEX. If it is not, the switches come from the same samples.
static struct switch_sites find_sites(const struct stack_set *stacks, struct metric_id switches,
				      struct metric_id time)
{
	const struct profile *profile = &stacks->profile;
	struct switch_sites found = {0};
	AUTO(index_map_release) struct index_map by_key = {0};
	VEC_FOREACH(weight, &stacks->weights) {
		bool is_time = weight->metric.index == time.index;
		if (!is_time && weight->metric.index != switches.index)
			continue;
		struct stack stack = profile->stacks.items[weight->stack.index];
		uint64_t key = index_pair(stack.parent.index,
					  profile->frames.items[stack.frame.index].function.index);
		if (index_map_get(&by_key, key) == NO_INDEX) {
			index_map_put(&by_key, key, (uint32_t)found.sites.count);
			VEC_PUSH(&found.sites, (struct switch_site){.stack = weight->stack});
		}
		bool has_own_samples = is_time || time.index == NO_INDEX;
		add_weight(&found.sites.items[index_map_get(&by_key, key)], weight, is_time,
			   has_own_samples);
		add_weight(&found.all, weight, is_time, has_own_samples);
	}
	VEC_SORT(&found.sites, switch_sites_compare);
	return found;
}

struct switch_sites blocking_sites(const struct stack_set *stacks)
{
	return find_sites(stacks, profile_find_metric(&stacks->profile, METRIC_VOLUNTARY_SWITCHES),
			  profile_find_metric(&stacks->profile, METRIC_OFF_CPU_TIME));
}

struct switch_sites preemption_sites(const struct stack_set *stacks)
{
	return find_sites(stacks,
			  profile_find_metric(&stacks->profile, METRIC_INVOLUNTARY_SWITCHES),
			  (struct metric_id){NO_INDEX});
}

void switch_sites_release(struct switch_sites *sites)
{
	vec_release(&sites->sites);
}
