#include "gnn/graph.h"

#include <math.h>
#include <string.h>

static float *add_row(gnn_features *features, size_t width)
{
	VEC_RESERVE(features, features->count + width);
	float *row = features->items + features->count;
	features->count += width;
	return memset(row, 0, width * sizeof(*row));
}

float *gnn_graph_add_function(struct gnn_graph *graph, struct gnn_function function)
{
	VEC_PUSH(&graph->functions, function);
	return add_row(&graph->function_features, graph->schema.function_width);
}

float *gnn_graph_add_region(struct gnn_graph *graph, struct gnn_region region)
{
	VEC_PUSH(&graph->regions, region);
	return add_row(&graph->region_features, graph->schema.region_width);
}

float *gnn_graph_add_call(struct gnn_graph *graph, struct gnn_call call)
{
	VEC_PUSH(&graph->calls, call);
	return add_row(&graph->call_features, graph->schema.call_width);
}

static bool all_finite(const gnn_features *features)
{
	VEC_FOREACH(value, features)
		if (!isfinite(*value))
			return false;
	return true;
}

bool gnn_graph_is_valid(const struct gnn_graph *graph)
{
	for (size_t i = 0; i < graph->regions.count; i++) {
		struct gnn_region region = graph->regions.items[i];
		if (region.function >= graph->functions.count ||
		    (region.parent != NO_INDEX && region.parent >= i) ||
		    !isfinite(region.log_ratio) || !isfinite(region.log_cost))
			return false;
	}
	VEC_FOREACH(call, &graph->calls)
		if (call->from_region >= graph->regions.count ||
		    call->to_function >= graph->functions.count || !isfinite(call->log_weight))
			return false;
	return all_finite(&graph->function_features) && all_finite(&graph->region_features) &&
	       all_finite(&graph->call_features);
}

void gnn_graph_release(struct gnn_graph *graph)
{
	vec_release(&graph->functions);
	vec_release(&graph->regions);
	vec_release(&graph->calls);
	vec_release(&graph->function_features);
	vec_release(&graph->region_features);
	vec_release(&graph->call_features);
}
