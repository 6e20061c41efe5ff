/// What `hotseat count` says once the program has ended.
#pragma once

#include "analysis/cost_set.h"
#include "analysis/stack_set.h"

/// Prints the closing table on standard error. `stacks` has the profile, and no weights yet.
void count_print_table(struct stack_set *stacks, const struct cost_set *costs, const char *path);
