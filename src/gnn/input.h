/// A graph made ready for the network: features standardised, and edges as lists of links.
#pragma once

#include "gnn/graph.h"
#include "gnn/tape.h"

enum node_kind {
	NODE_BLOCK,
	NODE_FUNCTION,
	NODE_CALL,
	NODE_KINDS,
};

/// Turns a column into (value - centre) * factor.
struct column_scale {
	float centre;
	float factor;
};

/// For each kind of node, input_width() columns.
struct input_scales {
	VEC(struct column_scale) columns[NODE_KINDS];
};

/// Links that gather several rows into one have weights that sum to 1.
struct input {
	/// The graph's features, followed by columns for the other things that it says of a node.
	struct tensor features[NODE_KINDS];

	/// Block to block.
	link_list from_predecessors;
	link_list from_successors;
	/// Both ways along the edges that close loops.
	link_list around_loops;
	/// Block to function: evenly, and by how often the block runs.
	link_list block_to_function;
	link_list busy_block_to_function;

	/// To each call from its block, its caller and its callee.
	link_list block_to_call;
	link_list caller_to_call;
	link_list callee_to_call;
	/// From each call to its callee, evenly; and to its caller, by how often it is made.
	link_list call_to_callee;
	link_list call_to_caller;

	/// Caller to callee without the calls that close cycles, as layer_propagate() takes them.
	link_list descents;
	/// To each descent from its call.
	link_list call_to_descent;
};

size_t input_width(struct gnn_schema schema, enum node_kind kind);

/// Finds the scales that standardise these graphs' features, each graph counting the same.
void input_scales_fit(const struct gnn_graph *const *graphs, size_t count,
		      struct input_scales *out);
void input_scales_release(struct input_scales *scales);

/// The graph must be valid, and of the schema that the scales were fitted to.
void input_prepare(const struct gnn_graph *graph, const struct input_scales *scales,
		   struct input *out);
void input_release(struct input *input);
