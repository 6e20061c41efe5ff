/// The shape of a function's control flow: the order in which its edges are counted, and a hash
/// that tells whether counts belong to it. Both are part of the stored block labels.
#pragma once

#include <stdint.h>

#include "base/vec.h"

/// Blocks are numbered within their function, from 0 for the entry.
struct flow_edge {
	uint32_t from;
	uint32_t to;
};

/// A zeroed shape is empty.
struct flow_shape {
	uint32_t block_count;
	VEC(struct flow_edge) edges;
};

/// Sorts the edges by source and then target, and drops repeats, such as a switch's cases with one
/// target. The functions below need this order.
void flow_shape_settle(struct flow_shape *shape);
uint32_t flow_shape_hash(const struct flow_shape *shape);
/// The position of an edge that the shape has.
size_t flow_shape_find(const struct flow_shape *shape, struct flow_edge edge);

static inline void flow_shape_release(struct flow_shape *shape)
{
	vec_release(&shape->edges);
}
