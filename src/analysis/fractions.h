/// Files with fractional values are kept in the unit that each needs. These bring them to one.
#pragma once

#include "analysis/stack_set.h"

/// Makes one metric of those that differ only in their decimals, after files were added together.
void stack_set_join_fractions(struct stack_set *stacks);
/// Gives the metrics that both have the same decimals, before they are compared.
void stack_sets_match_fractions(struct stack_set *first, struct stack_set *second);
