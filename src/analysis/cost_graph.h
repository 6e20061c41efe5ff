/// Costs summed by pairs of a caller and a callee, and the totals of functions that follow from
/// them.
#pragma once

#include "analysis/usage.h"
#include "profile/costs.h"

/// Values by row and metric. It grows as needed, and a zeroed one has 0 everywhere.
typedef VEC(uint64_t) value_column;
typedef VEC(value_column) value_grid;

static inline uint64_t value_grid_get(const value_grid *grid, size_t row, struct metric_id metric)
{
	if (metric.index >= grid->count || row >= grid->items[metric.index].count)
		return 0;
	return grid->items[metric.index].items[row];
}

void value_grid_add(value_grid *grid, size_t row, struct metric_id metric, uint64_t value);
void value_grid_release(value_grid *grid);

/// Its ends are both functions, or both sites.
struct cost_edge {
	uint32_t from;
	/// NO_INDEX for the own cost of `from`.
	uint32_t to;
	uint64_t calls;
};

/// A zeroed graph is empty.
struct cost_graph {
	VEC(struct cost_edge) edges;
	/// By edge, as `struct cost` has them.
	value_grid values;
	struct index_map by_ends;
	/// By function: it was never entered but by a call. Borrowed, and may be NULL.
	const bool *is_only_called;
};

/// The metric may be COST_CALLS.
void cost_graph_add(struct cost_graph *graph, uint32_t from, uint32_t to, struct metric_id metric,
		    uint64_t value);
void cost_graph_release(struct cost_graph *graph);

/// A row for each function of the graph, with its calls in place of samples. Recursion counts once,
/// so no total exceeds the sum of the own costs.
struct usage_table cost_graph_usage(const struct cost_graph *graph, size_t metric_count);
