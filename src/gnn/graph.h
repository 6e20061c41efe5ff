/// A whole program as the network reads it: each function is a tree of regions, and calls join
/// the trees. A region is a part of a function that runs as one: a loop's body, or an arm of a
/// branch.
///
/// Features should be of the order of 1 (flags, shares, logarithms of counts); the model
/// standardises them itself. Logarithms are natural, and every number is finite.
///
/// A call with many possible targets goes through a hub: a function node with one region that calls
/// each of the targets. M indirect calls to N targets of one type then take M + N edges.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/index_map.h"
#include "base/vec.h"

/// What the feature rows mean. A model only accepts graphs with the schema that it was trained on.
struct gnn_schema {
	/// Changes whenever the meaning of a feature does.
	uint32_t version;
	uint32_t region_width;
	uint32_t function_width;
	uint32_t call_width;
};

struct gnn_function {
	/// A hub takes no time of its own.
	bool is_hub;
	/// The program may start here.
	bool is_root;
	/// Its place in an order of all the functions. A call to an earlier one closes a cycle.
	uint32_t position;
};

/// The numbers are guesses by heuristics, which the network corrects.
struct gnn_region {
	uint32_t function;
	/// An earlier region that has to run for this one to. NO_INDEX for a function's first.
	uint32_t parent;
	/// Runs for each run of the parent.
	float log_ratio;
	/// Instructions in one run.
	float log_cost;
};

struct gnn_call {
	uint32_t from_region;
	uint32_t to_function;
	/// The logarithm of the calls made along this edge each time that the region runs: 0 for
	/// one direct call, -log N from a hub to each of its N targets.
	float log_weight;
	/// It is made exactly once each time that the region runs.
	bool is_certain;
};

typedef VEC(float) gnn_features;

/// Start with `struct gnn_graph graph = {.schema = ...}`. Nodes are numbered in order of arrival,
/// and a call may name a node that is added later.
struct gnn_graph {
	struct gnn_schema schema;
	VEC(struct gnn_function) functions;
	VEC(struct gnn_region) regions;
	VEC(struct gnn_call) calls;
	/// [functions][schema.function_width]
	gnn_features function_features;
	/// [regions][schema.region_width]
	gnn_features region_features;
	/// [calls][schema.call_width]
	gnn_features call_features;
};

/// These three return the new item's feature row, zeroed, valid until the next of its kind is
/// added.
float *gnn_graph_add_function(struct gnn_graph *graph, struct gnn_function function);
float *gnn_graph_add_region(struct gnn_graph *graph, struct gnn_region region);
float *gnn_graph_add_call(struct gnn_graph *graph, struct gnn_call call);

/// True if every edge joins nodes that exist, and every number is finite.
bool gnn_graph_is_valid(const struct gnn_graph *graph);
void gnn_graph_release(struct gnn_graph *graph);
