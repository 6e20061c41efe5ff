/// A trained model: loading one, and asking it about a program.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "gnn/graph.h"

enum {
	GNN_MAX_NETWORKS = 256,
	/// Beside its own networks, a model holds as many that do without edges.
	GNN_ENSEMBLES = 2,
};

struct gnn_model;

/// What the model expects of one function node in a typical run.
struct gnn_estimate {
	/// Of the program's time, in the function itself and the library code that it calls. The
	/// shares of a graph sum to 1, and a hub's is 0.
	double share;
	/// How many times it is called, if it runs at all.
	double calls;
	/// The probability that it runs.
	double runs;
};

/// Reads a model file, or the built-in model if `path` is NULL. The caller frees *out with
/// gnn_model_free().
MUST_CHECK struct error *gnn_model_load(const char *path, struct gnn_model **out);
/// Reads the bytes of a model file.
MUST_CHECK struct error *gnn_model_decode(const void *bytes, size_t size, struct gnn_model **out);
/// Appends the bytes of a model file.
void gnn_model_encode(const struct gnn_model *model, struct buffer *out);
void gnn_model_free(struct gnn_model *model);
DEFINE_RELEASE(gnn_model, gnn_model_free)

/// Bytes that are stored with the model for those who use it, and mean nothing to the networks.
struct cursor gnn_model_appendix(const struct gnn_model *model);
/// Copies the bytes.
void gnn_model_set_appendix(struct gnn_model *model, struct cursor bytes);

/// Fails if the model was trained on another schema.
MUST_CHECK struct error *gnn_model_check_schema(const struct gnn_model *model,
						struct gnn_schema given);
/// Fills in one estimate for each of the graph's functions, in time linear in the graph's size.
/// Fails if the model was trained on another schema.
MUST_CHECK struct error *gnn_model_predict(const struct gnn_model *model,
					   const struct gnn_graph *graph,
					   struct gnn_estimate *estimates);
/// The same by networks that were trained and run without the graph's edges, to show what those
/// add. They have every feature, also those that the heuristics work out along the edges.
MUST_CHECK struct error *gnn_model_predict_edge_free(const struct gnn_model *model,
						     const struct gnn_graph *graph,
						     struct gnn_estimate *estimates);
