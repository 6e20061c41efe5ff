#include "analysis/cost_graph.h"

#include <string.h>
#include <sys/param.h>

#include "base/digraph.h"

void value_grid_add(value_grid *grid, size_t row, struct metric_id metric, uint64_t value)
{
	while (grid->count <= metric.index)
		VEC_PUSH(grid, (value_column){0});
	value_column *column = &grid->items[metric.index];
	if (row >= column->count) {
		VEC_RESERVE(column, row + 1);
		while (column->count <= row)
			column->items[column->count++] = 0;
	}
	column->items[row] += value;
}

void value_grid_release(value_grid *grid)
{
	VEC_FOREACH(column, grid)
		vec_release(column);
	vec_release(grid);
}

void cost_graph_add(struct cost_graph *graph, uint32_t from, uint32_t to, struct metric_id metric,
		    uint64_t value)
{
	uint32_t edge = index_map_get(&graph->by_ends, index_pair(from, to));
	if (edge == NO_INDEX) {
		edge = graph->edges.count;
		index_map_put(&graph->by_ends, index_pair(from, to), edge);
		VEC_PUSH(&graph->edges, (struct cost_edge){.from = from, .to = to});
	}
	if (metric.index == COST_CALLS.index)
		graph->edges.items[edge].calls += value;
	else
		value_grid_add(&graph->values, edge, metric, value);
}

void cost_graph_release(struct cost_graph *graph)
{
	vec_release(&graph->edges);
	value_grid_release(&graph->values);
	index_map_release(&graph->by_ends);
}

/// The graph with rows of a usage table in place of functions.
struct numbered_graph {
	const struct cost_graph *graph;
	/// As the graph's.
	VEC(struct cost_edge) edges;
	/// By row: equal for the functions that call each other, directly or not.
	uint32_t *cycles;
	size_t row_count;
};

static void numbered_graph_release(struct numbered_graph *numbered)
{
	vec_release(&numbered->edges);
	free(numbered->cycles);
}

static uint32_t *find_cycles(const struct numbered_graph *numbered)
{
	AUTO(digraph_release)
	struct digraph calls = {
		.node_count = numbered->row_count,
		.starts = memory_new(numbered->row_count + 1, sizeof(uint32_t)),
		.targets = memory_new(numbered->edges.count, sizeof(uint32_t)),
	};
	VEC_FOREACH(edge, &numbered->edges)
		calls.starts[edge->from] += edge->to != NO_INDEX;
	for (size_t row = 0; row < numbered->row_count; row++)
		calls.starts[row + 1] += calls.starts[row];
	VEC_FOREACH(edge, &numbered->edges)
		if (edge->to != NO_INDEX)
			calls.targets[--calls.starts[edge->from]] = edge->to;
	return digraph_components(&calls);
}

static struct numbered_graph number_functions(const struct cost_graph *graph,
					      struct usage_table *table)
{
	struct numbered_graph numbered = {.graph = graph};
	AUTO(index_map_release) struct index_map rows = {0};
	VEC_FOREACH(edge, &graph->edges) {
		struct cost_edge copy = *edge;
		copy.from = usage_table_row(table, &rows, edge->from);
		if (edge->to != NO_INDEX)
			copy.to = usage_table_row(table, &rows, edge->to);
		VEC_PUSH(&numbered.edges, copy);
	}
	numbered.row_count = table->keys.count;
	numbered.cycles = find_cycles(&numbered);
	return numbered;
}

/// Two ways to the total of a function, or of a cycle. They agree unless it was entered without a
/// call, as a thread's first function is, or left without one.
struct flow {
	/// The cost of the calls to it from elsewhere.
	uint64_t entering;
	/// Its own cost, and that of its calls that cannot lead back to it.
	uint64_t spent;
};

static uint64_t flow_total(struct flow flow)
{
	return MAX(flow.entering, flow.spent);
}

static void add_totals(const struct numbered_graph *numbered, struct metric_id metric,
		       struct usage_table *table)
{
	AUTO(memory_release)
	struct flow *functions = memory_new(numbered->row_count, sizeof(*functions));
	AUTO(memory_release) struct flow *cycles = memory_new(numbered->row_count, sizeof(*cycles));
	uint64_t whole = 0;
	for (size_t i = 0; i < numbered->edges.count; i++) {
		struct cost_edge edge = numbered->edges.items[i];
		uint64_t value = value_grid_get(&numbered->graph->values, i, metric);
		bool is_own = edge.to == NO_INDEX;
		if (is_own || numbered->cycles[edge.from] != numbered->cycles[edge.to]) {
			functions[edge.from].spent += value;
			cycles[numbered->cycles[edge.from]].spent += value;
		}
		if (is_own) {
			usage_at(table, edge.from, metric)->self.value += value;
			whole += value;
			continue;
		}
		usage_at(table, edge.to, metric)->self.samples += edge.calls;
		if (edge.from != edge.to)
			functions[edge.to].entering += value;
		if (numbered->cycles[edge.from] != numbered->cycles[edge.to])
			cycles[numbered->cycles[edge.to]].entering += value;
	}
	// A function with two entries, such as a clone's, can be open through both at once.
	for (size_t row = 0; row < numbered->row_count; row++) {
		struct usage *usage = usage_at(table, row, metric);
		uint64_t limit = MIN(whole, flow_total(cycles[numbered->cycles[row]]));
		// A jump that is no call can hide a cycle, in which what is spent counts twice.
		const bool *is_only_called = numbered->graph->is_only_called;
		if (is_only_called && is_only_called[table->keys.items[row]] &&
		    functions[row].entering > 0)
			functions[row].spent = usage->self.value;
		usage->total.value = MIN(limit, flow_total(functions[row]));
		usage->total.samples = usage->self.samples;
	}
}

struct usage_table cost_graph_usage(const struct cost_graph *graph, size_t metric_count)
{
	struct usage_table table = {.metric_count = metric_count};
	AUTO(numbered_graph_release)
	struct numbered_graph numbered = number_functions(graph, &table);
	for (uint32_t metric = 0; metric < metric_count; metric++)
		add_totals(&numbered, (struct metric_id){metric}, &table);
	return table;
}
