/// An order of the call graph in which counts can be carried from callers to callees in one pass.
#pragma once

#include "gnn/graph.h"

typedef VEC(uint32_t) call_list;

/// Lists the calls that do not close a cycle. Every call to a function comes before any call
/// that the function makes.
void call_order_find(const struct gnn_graph *graph, call_list *out);
