#include "ir/flow_shape.h"

#include <assert.h>
#include <xxhash.h>

static int compare_edges(const void *left_item, const void *right_item)
{
	const struct flow_edge *left = left_item;
	const struct flow_edge *right = right_item;
	return left->from != right->from ? COMPARE(left->from, right->from)
					 : COMPARE(left->to, right->to);
}

void flow_shape_settle(struct flow_shape *shape)
{
	VEC_SORT(&shape->edges, compare_edges);
	size_t kept = 0;
	VEC_FOREACH(edge, &shape->edges)
		if (kept == 0 || compare_edges(edge, &shape->edges.items[kept - 1]) != 0)
			shape->edges.items[kept++] = *edge;
	shape->edges.count = kept;
}

uint32_t flow_shape_hash(const struct flow_shape *shape)
{
	return (uint32_t)XXH3_64bits_withSeed(shape->edges.items,
					      shape->edges.count * sizeof(struct flow_edge),
					      shape->block_count);
}

size_t flow_shape_find(const struct flow_shape *shape, struct flow_edge edge)
{
	assert(shape->edges.count > 0);
	const struct flow_edge *found =
		bsearch(&edge, shape->edges.items, shape->edges.count, sizeof(edge), compare_edges);
	assert(found);
	return (size_t)(found - shape->edges.items);
}
