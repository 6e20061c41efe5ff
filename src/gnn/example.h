/// A program to learn from: its graph, and what was measured when it ran.
///
/// What gets measured is a function of the binary, which need not be a node of the graph: the
/// compiler inlines some nodes and splits others. So a measured function is a target, and credits
/// say whose time ends up in which target.
#pragma once

#include "base/index_map.h"
#include "gnn/graph.h"

struct gnn_target {
	/// In any unit.
	double time;
	/// 0 if it did not run, or if its calls were not counted.
	double calls;
	/// The node that is this function, or NO_INDEX.
	uint32_t node;
};

struct gnn_credit {
	uint32_t node;
	uint32_t target;
	/// Of the node's time.
	float fraction;
};

/// How often a region ran.
struct gnn_region_count {
	uint32_t region;
	double runs;
	/// Positive.
	double parent_runs;
};

struct gnn_example {
	/// Borrowed.
	const struct gnn_graph *graph;
	VEC(struct gnn_target) targets;
	VEC(struct gnn_credit) credits;
	/// May be empty.
	VEC(struct gnn_region_count) region_counts;
};

static inline void gnn_example_release(struct gnn_example *example)
{
	vec_release(&example->targets);
	vec_release(&example->credits);
	vec_release(&example->region_counts);
}
