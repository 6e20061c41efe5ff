#include "predict/machine_calls.h"

#include "symbols/code_references.h"

struct finder {
	const struct program *program;
	/// From the symbols of global functions to their rows.
	struct string_table symbols;
	struct index_map rows;
	/// Each is index_pair(from, to).
	VEC(uint64_t) edges;
};

static void index_globals(struct finder *finder)
{
	const struct prediction *rows = finder->program->rows;
	for (uint32_t row = rows->functions.count; row-- > 0;) {
		const struct predicted_function *function = &rows->functions.items[row];
		if (!*function->unit)
			index_map_put(&finder->rows,
				      string_table_intern(&finder->symbols, function->symbol), row);
	}
}

static void scan_binary(struct finder *finder, const struct binary *binary,
			const struct binary_links *links)
{
	size_t count = binary->table->functions.count;
	AUTO(memory_release) bool *wanted = memory_new(count, sizeof(*wanted));
	for (size_t i = 0; i < count; i++)
		wanted[i] = links->rows[i] != NO_INDEX;

	AUTO(vec_release) code_reference_list references = {0};
	code_references_find(binary->file, binary->table, wanted, &references);
	VEC_FOREACH(reference, &references) {
		uint32_t to = reference->to != NO_INDEX
				      ? links->rows[reference->to]
				      : index_map_get(&finder->rows,
						      string_table_find(&finder->symbols,
									reference->symbol));
		if (to != NO_INDEX)
			VEC_PUSH(&finder->edges, index_pair(links->rows[reference->from], to));
	}
}

static int compare_edges(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct digraph machine_calls_find(const struct program *program)
{
	struct finder finder = {.program = program};
	index_globals(&finder);
	for (size_t i = 0; i < program->inputs->binaries.count; i++)
		scan_binary(&finder, &program->inputs->binaries.items[i], &program->links[i]);
	VEC_SORT(&finder.edges, compare_edges);

	struct digraph graph = {
		.node_count = program->row_origins.count,
		.starts = memory_new(program->row_origins.count + 1, sizeof(*graph.starts)),
		.targets = memory_new(finder.edges.count, sizeof(*graph.targets)),
	};
	uint32_t edge_count = 0;
	for (size_t i = 0; i < finder.edges.count; i++) {
		if (i > 0 && finder.edges.items[i] == finder.edges.items[i - 1])
			continue;
		graph.starts[(finder.edges.items[i] >> 32) + 1]++;
		graph.targets[edge_count++] = (uint32_t)finder.edges.items[i];
	}
	for (uint32_t row = 0; row < graph.node_count; row++)
		graph.starts[row + 1] += graph.starts[row];

	string_table_release(&finder.symbols);
	index_map_release(&finder.rows);
	vec_release(&finder.edges);
	return graph;
}
