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

float *gnn_graph_add_block(struct gnn_graph *graph, struct gnn_block block)
{
	VEC_PUSH(&graph->blocks, block);
	return add_row(&graph->block_features, graph->schema.block_width);
}

float *gnn_graph_add_call(struct gnn_graph *graph, struct gnn_call call)
{
	VEC_PUSH(&graph->calls, call);
	return add_row(&graph->call_features, graph->schema.call_width);
}

void gnn_graph_add_flow(struct gnn_graph *graph, struct gnn_flow flow)
{
	VEC_PUSH(&graph->flows, flow);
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
	VEC_FOREACH(block, &graph->blocks)
		if (block->function >= graph->functions.count || !isfinite(block->log_frequency))
			return false;
	VEC_FOREACH(flow, &graph->flows)
		if (flow->from_block >= graph->blocks.count ||
		    flow->to_block >= graph->blocks.count)
			return false;
	VEC_FOREACH(call, &graph->calls)
		if (call->from_block >= graph->blocks.count ||
		    call->to_function >= graph->functions.count || !isfinite(call->log_weight))
			return false;
	return all_finite(&graph->function_features) && all_finite(&graph->block_features) &&
	       all_finite(&graph->call_features);
}

void gnn_graph_release(struct gnn_graph *graph)
{
	vec_release(&graph->functions);
	vec_release(&graph->blocks);
	vec_release(&graph->flows);
	vec_release(&graph->calls);
	vec_release(&graph->function_features);
	vec_release(&graph->block_features);
	vec_release(&graph->call_features);
}
