/// Says which rows the time of each node counts for.
#pragma once

#include "predict/estimates.h"
#include "predict/program_graph.h"

/// Fills in the members of `out` that join its nodes to its rows.
void attribute_nodes(const struct program *program, const struct call_graph *calls,
		     const struct estimates *estimates, struct program_graph *out);
