/// A whole program as the network reads it: every function's control-flow graph, joined by calls.
///
/// Features should be of the order of 1 (flags, shares, logarithms of counts); the model
/// standardises them itself. Logarithms are natural, and every number is finite.
///
/// A call with many possible targets goes through a hub: a function node with one block that calls
/// each of the targets. M indirect calls to N targets of one type then take M + N edges.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/// What the feature rows mean. A model only accepts graphs with the schema that it was trained on.
struct gnn_schema {
	/// Changes whenever the meaning of a feature does.
	uint32_t version;
	uint32_t block_width;
	uint32_t function_width;
	uint32_t call_width;
};

struct gnn_function {
	/// A hub takes no time of its own.
	bool is_hub;
};

struct gnn_block {
	uint32_t function;
	/// The static estimate of how often the block runs in one call of its function.
	float log_frequency;
};

/// A control-flow edge between two blocks of one function.
struct gnn_flow {
	uint32_t from_block;
	uint32_t to_block;
	/// The edge closes a loop.
	bool is_back;
};

struct gnn_call {
	uint32_t from_block;
	uint32_t to_function;
	/// The logarithm of the calls made along this edge each time that the block runs: 0 for one
	/// direct call, -log N from a hub to each of its N targets.
	float log_weight;
};

typedef VEC(float) gnn_features;

/// Start with `struct gnn_graph graph = {.schema = ...}`. Nodes are numbered in order of arrival,
/// and an edge may name a node that is added later.
struct gnn_graph {
	struct gnn_schema schema;
	VEC(struct gnn_function) functions;
	VEC(struct gnn_block) blocks;
	VEC(struct gnn_flow) flows;
	VEC(struct gnn_call) calls;
	/// [functions][schema.function_width]
	gnn_features function_features;
	/// [blocks][schema.block_width]
	gnn_features block_features;
	/// [calls][schema.call_width]
	gnn_features call_features;
};

/// These three return the new item's feature row, zeroed, valid until the next of its kind is
/// added.
float *gnn_graph_add_function(struct gnn_graph *graph, struct gnn_function function);
float *gnn_graph_add_block(struct gnn_graph *graph, struct gnn_block block);
float *gnn_graph_add_call(struct gnn_graph *graph, struct gnn_call call);
void gnn_graph_add_flow(struct gnn_graph *graph, struct gnn_flow flow);

/// True if every edge joins nodes that exist, and every number is finite.
bool gnn_graph_is_valid(const struct gnn_graph *graph);
void gnn_graph_release(struct gnn_graph *graph);
