/// What a model is made of: several networks of one shape, whose outputs are averaged.
#pragma once

#include "gnn/model.h"
#include "gnn/network.h"

enum ensemble {
	ENSEMBLE_MAIN,
	/// See gnn_model_predict_edge_free().
	ENSEMBLE_EDGE_FREE,
};

struct gnn_model {
	struct network_shape shape;
	struct input_scales scales;
	uint32_t network_count;
	/// [GNN_ENSEMBLES][network_count][network_weight_count(shape)]
	float *weights;
	struct buffer appendix;
};

static inline float *ensemble_weights(const struct gnn_model *model, enum ensemble ensemble,
				      size_t network)
{
	size_t index = (size_t)ensemble * model->network_count + network;
	return model->weights + index * network_weight_count(model->shape);
}
