#include "analysis/stack_costs.h"

static bool is_outermost(const struct profile *profile, struct stack stack)
{
	uint32_t function = profile->frames.items[stack.frame.index].function.index;
	while (!stack_is_base(stack.parent)) {
		stack = profile->stacks.items[stack.parent.index];
		if (profile->frames.items[stack.frame.index].function.index == function)
			return false;
	}
	return true;
}

static void take_calls_from_tree(struct profile *profile, const call_node_list *tree,
				 struct amount *totals)
{
	AUTO(memory_release) struct stack_id *ids = call_tree_stacks(profile, tree);
	for (size_t i = 0; i < tree->count; i++)
		totals[ids[i].index].samples = tree->items[i].calls;
}

cost_list stack_set_costs(struct stack_set *stacks, struct metric_id metric,
			  const call_node_list *tree)
{
	struct profile *profile = &stacks->profile;
	uint32_t first_site = profile->sites.count;
	for (uint32_t i = 0; i < profile->frames.count; i++)
		VEC_PUSH(&profile->sites, (struct code_site){.frame = {i}});

	cost_list costs = {0};
	AUTO(memory_release)
	struct amount *totals = memory_new(profile->stacks.count, sizeof(*totals));
	VEC_FOREACH(weight, &stacks->weights) {
		if (weight->metric.index != metric.index)
			continue;
		struct site_id site = {first_site +
				       profile->stacks.items[weight->stack.index].frame.index};
		VEC_PUSH(&costs,
			 (struct cost){weight->thread, site, NO_SITE, metric, weight->value});
		amount_add(&totals[weight->stack.index], weight_amount(weight));
	}
	for (size_t i = profile->stacks.count; i-- > 0;)
		if (!stack_is_base(profile->stacks.items[i].parent))
			amount_add(&totals[profile->stacks.items[i].parent.index], totals[i]);
	if (tree)
		take_calls_from_tree(profile, tree, totals);

	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		if (stack_is_base(stack.parent) || totals[i].value == 0)
			continue;
		struct cost call = {
			.site = {first_site +
				 profile->stacks.items[stack.parent.index].frame.index},
			.callee = {first_site + stack.frame.index},
			.metric = COST_CALLS,
			.value = totals[i].samples,
		};
		VEC_PUSH(&costs, call);
		call.metric = metric;
		call.value = totals[i].value;
		if (is_outermost(profile, stack))
			VEC_PUSH(&costs, call);
	}
	return costs;
}
