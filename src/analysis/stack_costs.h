/// The costs of calls for a profile that has stacks, for formats that have none.
#pragma once

#include "analysis/stack_set.h"
#include "profile/costs.h"

/// Gives each frame a site without an address, and returns the costs of a settled set in one
/// metric. The calls are those of `tree`, if the stacks were made from one. Otherwise each sample
/// stands for a call. Guard the result with vec_release().
cost_list stack_set_costs(struct stack_set *stacks, struct metric_id metric,
			  const call_node_list *tree);
