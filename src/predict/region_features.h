/// The part of the features that describes regions.
#pragma once

#include "gnn/graph.h"
#include "predict/extents.h"

/// All that is known of a program before the network runs.
struct program_facts {
	const struct program *program;
	const struct call_graph *calls;
	const struct estimates *estimates;
	const struct extents *extents;
};

/// Adds the regions of a node that is a routine to the graph.
void region_features_add(const struct program_facts *facts, uint32_t node, struct gnn_graph *graph);
/// Fills in EXTENT_FEATURE_COUNT columns.
void extent_describe(const struct program_facts *facts, const struct extent *extent,
		     float *columns);
