/// What a model is made of: several networks of one shape, whose outputs are averaged.
#pragma once

#include "gnn/model.h"
#include "gnn/network.h"

struct gnn_model {
	struct network_shape shape;
	struct input_scales scales;
	uint32_t network_count;
	/// [network_count][network_weight_count(shape)]
	float *weights;
	struct buffer appendix;
};
