/// The stacks of two profiles as those of one, which has a metric for each.
#pragma once

#include "analysis/comparison.h"
#include "analysis/stack_set.h"

/// The metric "new" is the first, and "old" the second.
static inline struct metric_id paired_metric(enum side side)
{
	return (struct metric_id){side == SIDE_OLD};
}

/// Starts a zeroed set, with the functions of the comparison under the same ids.
void paired_stacks_begin(struct stack_set *out, const struct comparison *comparison,
			 const char *kind);
/// Adds one side's weights of that metric. Their frames lose their lines, which mean nothing in
/// the other build.
void paired_stacks_add(struct stack_set *out, const struct comparison *comparison, enum side side,
		       const struct stack_set *stacks, struct metric_id metric);
