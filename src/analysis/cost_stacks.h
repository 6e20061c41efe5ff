/// Stacks for a count, which has none. Every function keeps its own cost exactly.
#pragma once

#include "analysis/cost_graph.h"
#include "analysis/stack_set.h"

/// Gives each function of the graph a stack that has it alone. The weights go to the first thread.
void stack_set_add_functions(struct stack_set *stacks, const struct cost_graph *graph);
/// Divides each function's cost among its callers, and theirs, as if every call of it were alike.
/// That is only an estimate where a function has several callers.
void stack_set_add_estimated_paths(struct stack_set *stacks, const struct cost_graph *graph);
