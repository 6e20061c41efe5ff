/// A graph made ready for the network: features standardised, and edges as lists of links.
#pragma once

#include "gnn/graph.h"
#include "gnn/tape.h"

enum node_kind {
	NODE_REGION,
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

/// In those named MEAN, the weights of the links to one row sum to 1. The other weights are 1.
enum link_kind {
	/// In the order of the regions.
	PARENT_TO_CHILD,
	MEAN_CHILD_TO_PARENT,

	FUNCTION_TO_REGION,
	REGION_TO_FUNCTION,
	MEAN_REGION_TO_FUNCTION,
	/// Weighted by how often the region is guessed to run.
	MEAN_BUSY_REGION_TO_FUNCTION,
	MEAN_CALLEE_TO_REGION,

	REGION_TO_CALL,
	CALLEE_TO_CALL,

	/// Descents are the calls that close no cycle, in an order in which every call to a
	/// function comes before any call from it. These links lead from the caller to the callee.
	DESCENTS,
	/// The same from the callee to the caller, and in the opposite order.
	ASCENTS,
	DESCENT_TO_ASCENT,
	REGION_TO_DESCENT,
	CALLER_TO_DESCENT,
	CALLEE_TO_DESCENT,
	/// Only for the calls that are not certain.
	DOUBTFUL_CALL_TO_DESCENT,
	DESCENT_TO_CALLER,

	/// From each root to itself, and from each region that has a parent to itself.
	ROOTS,
	BRANCHES,
	/// Between the functions that are not hubs and the one row of the whole program.
	FUNCTION_TO_PROGRAM,
	PROGRAM_TO_FUNCTION,
	LINK_KINDS,
};

/// What the graph guesses, each as a tensor of one column.
enum prior {
	/// [regions]
	PRIOR_LOG_RATIO,
	PRIOR_LOG_COST,
	/// [descents]
	PRIOR_LOG_WEIGHT,
	/// [functions]: the chance that it runs without being called.
	PRIOR_LOG_START,
	PRIOR_COUNT,
};

struct input {
	bool has_edges;
	struct tensor features[NODE_KINDS];
	struct tensor priors[PRIOR_COUNT];
	link_list links[LINK_KINDS];
};

size_t input_width(struct gnn_schema schema, enum node_kind kind);

/// Finds the scales that standardise these graphs' features, each graph counting the same.
void input_scales_fit(const struct gnn_graph *const *graphs, size_t count,
		      struct input_scales *out);
void input_scales_release(struct input_scales *scales);

/// The graph must be valid, and of the schema that the scales were fitted to. Without
/// `with_edges`, the only links are those between a function and its own regions.
void input_prepare(const struct gnn_graph *graph, const struct input_scales *scales,
		   bool with_edges, struct input *out);
void input_release(struct input *input);
