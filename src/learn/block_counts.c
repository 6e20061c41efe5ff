#include "learn/block_counts.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "ir/flow_shape.h"
#include "learn/tsv.h"

static const char *const COLUMNS[] = {"symbol", "file", "shape", "calls", "edges", NULL};

typedef VEC(double) count_list;

/// A function node of the graph, and what the file says of it.
struct node {
	uint32_t first_block;
	struct flow_shape shape;
	/// The next node with this symbol and file, or NO_INDEX.
	uint32_t next_namesake;
	/// A row fits both this node and another.
	bool is_ambiguous;
	bool has_row;
	/// In the order of the shape's edges.
	count_list edge_counts;
};

struct matcher {
	const struct control_flow *graph;
	size_t node_count;
	struct node *nodes;
	/// "SYMBOL\tFILE"
	struct string_table names;
	/// From an index in `names` to the first node that has it.
	struct index_map first_nodes;
};

static void matcher_release(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->node_count; i++) {
		flow_shape_release(&matcher->nodes[i].shape);
		vec_release(&matcher->nodes[i].edge_counts);
	}
	free(matcher->nodes);
	string_table_release(&matcher->names);
	index_map_release(&matcher->first_nodes);
}

static struct node *node_of(const struct matcher *matcher, const struct control_edge *flow)
{
	return &matcher->nodes[matcher->graph->blocks.items[flow->from_block].function];
}

static struct flow_edge edge_of(const struct node *node, const struct control_edge *flow)
{
	return (struct flow_edge){flow->from_block - node->first_block,
				  flow->to_block - node->first_block};
}

static void read_shapes(struct matcher *matcher)
{
	const struct control_flow *graph = matcher->graph;
	for (uint32_t block = 0; block < graph->blocks.count; block++) {
		struct node *node = &matcher->nodes[graph->blocks.items[block].function];
		if (node->shape.block_count++ == 0)
			node->first_block = block;
	}
	VEC_FOREACH(flow, &graph->flows) {
		struct node *node = node_of(matcher, flow);
		VEC_PUSH(&node->shape.edges, edge_of(node, flow));
	}
	for (size_t i = 0; i < matcher->node_count; i++)
		flow_shape_settle(&matcher->nodes[i].shape);
}

static bool can_be_counted(const struct node_name *name)
{
	return name->symbol && !name->is_approximate;
}

static void add_name(struct matcher *matcher, uint32_t index, const struct node_name *name)
{
	AUTO(memory_release) char *text = string_format("%s\t%s", name->symbol, name->file);
	uint32_t key = string_table_intern(&matcher->names, text);
	matcher->nodes[index].next_namesake = index_map_get(&matcher->first_nodes, key);
	index_map_put(&matcher->first_nodes, key, index);
}

/// Returns the first node with the row's symbol and file, or NO_INDEX.
static uint32_t find_namesake(const struct matcher *matcher, const struct tsv *table,
			      const struct tsv_row *row)
{
	AUTO(memory_release)
	char *text = string_format("%s\t%s", tsv_cell(table, row, "symbol"),
				   tsv_cell(table, row, "file"));
	uint32_t key = string_table_find(&matcher->names, text);
	return key == NO_INDEX ? NO_INDEX : index_map_get(&matcher->first_nodes, key);
}

static bool has_shape(const struct node *node, const char *hash)
{
	AUTO(memory_release) char *own = string_format("%08x", flow_shape_hash(&node->shape));
	return strcmp(own, hash) == 0;
}

/// Returns the one node that fits the row. If there is none, counts the row as left out.
static struct node *match_row(const struct matcher *matcher, const struct tsv *table,
			      const struct tsv_row *row, struct block_counts *counts)
{
	uint32_t first = find_namesake(matcher, table, row);
	AUTO(vec_release) VEC(struct node *) fitting = {0};
	for (uint32_t i = first; i != NO_INDEX; i = matcher->nodes[i].next_namesake)
		if (has_shape(&matcher->nodes[i], tsv_cell(table, row, "shape")))
			VEC_PUSH(&fitting, &matcher->nodes[i]);
	if (fitting.count == 1)
		return fitting.items[0];
	VEC_FOREACH(node, &fitting)
		(*node)->is_ambiguous = true;
	counts->left_out_count++;
	counts->stale_count += first != NO_INDEX && fitting.count == 0;
	return NULL;
}

/// Reads words that are "COUNT" or "COUNT*REPEATS", which must make up `expected` counts.
static struct error *read_edge_counts(const char *cell, size_t expected, count_list *out)
{
	AUTO(memory_release) char *words = string_copy(cell);
	for (char *rest = *words ? words : NULL, *word; (word = strsep(&rest, " "));) {
		uint64_t count;
		uint64_t repeats = 1;
		if (!text_parse_count(strsep(&word, "*"), UINT64_MAX, &count) ||
		    (word && !text_parse_count(word, UINT64_MAX, &repeats)))
			return error_new("the column 'edges' is not a list of whole numbers");
		if (repeats > expected - out->count)
			return error_new("there are more counts than the function's %zu edges",
					 expected);
		for (; repeats > 0; repeats--)
			VEC_PUSH(out, (double)count);
	}
	if (out->count < expected)
		return error_new("there are fewer counts than the function's %zu edges", expected);
	return NULL;
}

static struct error *read_row(const struct matcher *matcher, const struct tsv *table,
			      const struct tsv_row *row, struct block_counts *counts)
{
	uint64_t calls;
	if (!text_parse_count(tsv_cell(table, row, "calls"), UINT64_MAX, &calls))
		return error_new("the column 'calls' is not a whole number");
	struct node *node = match_row(matcher, table, row, counts);
	if (!node)
		return NULL;
	if (node->has_row)
		return error_new("the function has an earlier row");
	node->has_row = true;
	counts->blocks[node->first_block] = (double)calls;
	return read_edge_counts(tsv_cell(table, row, "edges"), node->shape.edges.count,
				&node->edge_counts);
}

/// A block ran as often as the edges into it were taken.
static void spread_counts(const struct matcher *matcher, struct block_counts *counts)
{
	for (size_t i = 0; i < matcher->graph->flows.count; i++) {
		const struct control_edge *flow = &matcher->graph->flows.items[i];
		const struct node *node = node_of(matcher, flow);
		if (!node->has_row)
			continue;
		size_t edge = flow_shape_find(&node->shape, edge_of(node, flow));
		counts->flows[i] = node->edge_counts.items[edge];
		counts->blocks[flow->to_block] += counts->flows[i];
	}
}

static struct error *apply_table(const struct tsv *table, const struct program_graph *program,
				 struct block_counts *counts)
{
	size_t node_count = program->graph.functions.count;
	AUTO(matcher_release)
	struct matcher matcher = {
		.graph = &program->control,
		.node_count = node_count,
		.nodes = memory_new(node_count, sizeof(*matcher.nodes)),
	};
	read_shapes(&matcher);
	for (uint32_t i = 0; i < node_count; i++)
		if (can_be_counted(&program->node_names[i]))
			add_name(&matcher, i, &program->node_names[i]);

	VEC_FOREACH(row, &table->rows) {
		struct error *err = read_row(&matcher, table, row, counts);
		if (err)
			return error_wrap(err, "line %zu", row->line);
	}
	spread_counts(&matcher, counts);
	// A function without a row never ran, but in other IR it may have run inlined.
	for (size_t i = 0; i < node_count; i++) {
		const struct node *node = &matcher.nodes[i];
		bool never_ran = counts->stale_count == 0 && !node->is_ambiguous &&
				 can_be_counted(&program->node_names[i]);
		counts->is_known[i] = node->has_row || never_ran;
	}
	return NULL;
}

struct error *block_counts_parse(const void *bytes, size_t size,
				 const struct program_graph *program, struct block_counts *out)
{
	AUTO(tsv_release) struct tsv table = {0};
	struct error *err = tsv_parse(bytes, size, &table);
	if (!err)
		err = tsv_require(&table, COLUMNS);
	if (err)
		return err;

	const struct control_flow *graph = &program->control;
	struct block_counts counts = {
		.is_known = memory_new(program->graph.functions.count, sizeof(*counts.is_known)),
		.blocks = memory_new(graph->blocks.count, sizeof(*counts.blocks)),
		.flows = memory_new(graph->flows.count, sizeof(*counts.flows)),
	};
	err = apply_table(&table, program, &counts);
	if (err)
		block_counts_release(&counts);
	else
		*out = counts;
	return err;
}

struct error *block_counts_load(const char *path, const struct program_graph *program,
				struct block_counts *out)
{
	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return err;
	err = block_counts_parse(file.bytes, file.size, program, out);
	if (err)
		return error_hint(error_wrap(err, "block labels %s", path),
				  "count again with `scripts/corpus --step blocks --force NAME`");
	return NULL;
}

void block_counts_release(struct block_counts *counts)
{
	free(counts->is_known);
	free(counts->blocks);
	free(counts->flows);
}
