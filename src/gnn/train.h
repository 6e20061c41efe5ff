/// Fitting a model to measured programs. The same examples and options give the same bits.
#pragma once

#include "gnn/example.h"
#include "gnn/model.h"

enum {
	GNN_DEFAULT_EPOCHS = 10,
	GNN_DEFAULT_NETWORKS = 8,
};

struct gnn_train_options {
	uint64_t seed;
	/// How often each network sees each example.
	unsigned epochs;
	/// How many networks are trained, from different starts, to be averaged.
	unsigned networks;
	/// Called with the mean loss after each epoch of each network, from any thread but from one
	/// at a time. May be NULL.
	void (*on_epoch)(void *context, double loss);
	void *context;
};

/// There must be at least one example, and all must have one schema. Neighbours that point at one
/// graph are runs of one program, and together count as much as any other. The caller frees the
/// model.
struct gnn_model *gnn_train(const struct gnn_example *examples, size_t count,
			    const struct gnn_train_options *options);
