/// The two halves of predict() on either side of the network, for training and scoring: these then
/// see exactly what a prediction sees.
#pragma once

#include "predict/control_flow.h"
#include "predict/heuristics.h"
#include "predict/node_names.h"
#include "predict/predict.h"

/// A fraction of a node's time that counts for a row. The time of a function that was inlined
/// everywhere is spread over its callers.
struct row_part {
	uint32_t node;
	uint32_t row;
	float fraction;
};

/// The fraction of a node's calls that one caller makes.
struct call_part {
	uint32_t caller;
	uint32_t callee;
	float fraction;
};

/// What the program's structure says of a node's calls, whatever the model expects.
struct call_bound {
	bool surely_runs;
	/// INFINITY unless every way to it is free of loops, cycles and pointers.
	float most_calls;
};

struct program_graph {
	struct gnn_graph graph;
	/// [regions]: the block whose runs are the region's.
	VEC(uint32_t) region_blocks;
	struct control_flow control;
	/// The rows, in the order of the inputs. Their share, calls and selected are not set.
	struct prediction *rows;
	/// In order of node. The fractions of a node sum to 1, unless it is a hub.
	VEC(struct row_part) parts;
	/// [rows]: the node whose calls are the row's, or NO_INDEX for a row that is ranked by
	/// size.
	uint32_t *row_nodes;
	/// [rows]: the share of a row that is ranked by size, and 0 for the others.
	double *size_shares;
	/// [rows]: as `row_nodes`, but with the hub that makes the calls of a row without IR.
	uint32_t *caller_nodes;
	/// Without the calls that close cycles, and with a node's callees before its callers.
	VEC(struct call_part) call_parts;
	/// [nodes]
	struct call_bound *call_bounds;
	/// [nodes]
	struct node_name *node_names;
	/// [nodes]
	struct heuristic_weights *heuristics;
};

/// The caller frees *out with program_graph_free().
MUST_CHECK struct error *program_graph_load(const struct predict_inputs *inputs,
					    struct program_graph **out);
void program_graph_free(struct program_graph *program);
DEFINE_RELEASE(program_graph, program_graph_free)

/// Sets each row's share and calls from one estimate for each node. Leaves the order of the rows.
void program_graph_apply(struct program_graph *program, const struct gnn_estimate *estimates);
/// The same with the estimates of a model, and what it recalls of the program.
MUST_CHECK struct error *program_graph_predict(struct program_graph *program,
					       const struct gnn_model *model);
