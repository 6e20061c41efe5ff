/// Gathers from a profile what the advice is worked out from.
#pragma once

#include "analysis/sched/advice.h"
#include "analysis/sched/pools.h"

/// Returns false if the profile has no costs, or the stacks are filtered. *out borrows the
/// arguments, and is to be released either way.
bool advice_basis_gather(const struct stack_set *stacks, const struct sched_run *run,
			 const thread_pool_list *pools, struct advice_basis *out);
void advice_basis_release(struct advice_basis *basis);
