#include "predict/attribution.h"

#include <math.h>

enum {
	/// An inlined function's time goes to at most this many rows, the likeliest ones.
	MAX_PARTS = 16
};

/// What a byte of an incidental function counts for, against one of the program's own.
#define INCIDENTAL_WEIGHT 0.05
/// The most that the functions without IR get together, as long as any function has IR.
#define MAX_SIZE_SHARE 0.5
/// A block with this chance is bypassed only by failures and by loops of no trips.
#define SURE_CHANCE 0.9f
/// What a function that was never compiled is taken to measure.
#define BYTES_PER_BLOCK 20.0

struct inherited {
	uint32_t row;
	float log_calls;
};

typedef VEC(struct inherited) inheritance;

static int compare_rows(const void *left, const void *right)
{
	return COMPARE(((const struct inherited *)left)->row,
		       ((const struct inherited *)right)->row);
}

static int compare_calls(const void *left_item, const void *right_item)
{
	const struct inherited *left = left_item;
	const struct inherited *right = right_item;
	return left->log_calls != right->log_calls ? COMPARE(right->log_calls, left->log_calls)
						   : COMPARE(left->row, right->row);
}

/// Merges the items of each row, keeps the greatest, and scales them to a sum of 1.
static void settle(inheritance *list)
{
	VEC_SORT(list, compare_rows);
	size_t count = 0;
	VEC_FOREACH(item, list) {
		if (count > 0 && list->items[count - 1].row == item->row)
			list->items[count - 1].log_calls =
				log_add(list->items[count - 1].log_calls, item->log_calls);
		else
			list->items[count++] = *item;
	}
	list->count = count;
	VEC_SORT(list, compare_calls);
	list->count = count < MAX_PARTS ? count : MAX_PARTS;

	float log_total = -INFINITY;
	VEC_FOREACH(item, list)
		log_total = log_add(log_total, item->log_calls);
	VEC_FOREACH(item, list)
		item->log_calls -= log_total;
}

static bool is_absent(const struct program *program, struct call_graph_node node)
{
	return node.kind == NODE_ROUTINE && program->routines.items[node.index].row == NO_INDEX;
}

static bool leads_forward(const struct estimates *estimates, const struct call_edge *edge)
{
	return estimates->nodes[edge->to].position > estimates->nodes[edge->from].position;
}

/// A node that is not in the binary was first reached from a caller that comes before it in the
/// order, so each inherits from at least one row.
static void add_parts(const struct program *program, const struct call_graph *calls,
		      const struct estimates *estimates, struct program_graph *out)
{
	AUTO(memory_release) inheritance *lists = memory_new(calls->nodes.count, sizeof(*lists));
	for (size_t i = 0; i < calls->nodes.count; i++) {
		uint32_t from = estimates->order[i];
		struct call_graph_node node = calls->nodes.items[from];
		if (node.kind == NODE_ROUTINE && !is_absent(program, node))
			VEC_PUSH(&lists[from],
				 (struct inherited){program->routines.items[node.index].row, 0});
		settle(&lists[from]);
		for (uint32_t k = calls->shape.starts[from]; k < calls->shape.starts[from + 1];
		     k++) {
			const struct call_edge *edge = &calls->edges.items[k];
			if (!is_absent(program, calls->nodes.items[edge->to]) ||
			    !leads_forward(estimates, edge))
				continue;
			float log_calls = estimates_edge_log_calls(estimates, edge);
			VEC_FOREACH(item, &lists[from])
				VEC_PUSH(
					&lists[edge->to],
					(struct inherited){item->row, item->log_calls + log_calls});
		}
	}
	for (uint32_t node = 0; node < calls->nodes.count; node++) {
		VEC_FOREACH(item, &lists[node])
			VEC_PUSH(&out->parts,
				 (struct row_part){node, item->row, expf(item->log_calls)});
		vec_release(&lists[node]);
	}
}

static void add_call_parts(const struct call_graph *calls, const struct estimates *estimates,
			   struct program_graph *out)
{
	AUTO(memory_release) double *totals = memory_new(calls->nodes.count, sizeof(*totals));
	VEC_FOREACH(edge, &calls->edges)
		if (leads_forward(estimates, edge))
			totals[edge->to] += exp((double)estimates_edge_log_calls(estimates, edge));
	for (size_t i = calls->nodes.count; i-- > 0;) {
		uint32_t from = estimates->order[i];
		for (uint32_t k = calls->shape.starts[from]; k < calls->shape.starts[from + 1];
		     k++) {
			const struct call_edge *edge = &calls->edges.items[k];
			if (!leads_forward(estimates, edge))
				continue;
			double fraction = exp((double)estimates_edge_log_calls(estimates, edge)) /
					  totals[edge->to];
			VEC_PUSH(&out->call_parts,
				 (struct call_part){from, edge->to, (float)fraction});
		}
	}
}

static struct call_bound *bound_calls(const struct call_graph *calls,
				      const struct estimates *estimates)
{
	struct call_bound *bounds = memory_new(calls->nodes.count, sizeof(*bounds));
	for (size_t i = 0; i < calls->nodes.count; i++) {
		uint32_t from = estimates->order[i];
		struct call_graph_node node = calls->nodes.items[from];
		const struct node_estimate *estimate = &estimates->nodes[from];
		bounds[from].surely_runs |= node.is_started_once;
		bounds[from].most_calls += node.is_started_once;
		if (node.is_address_taken || node.is_root != node.is_started_once ||
		    estimate->is_in_cycle || !estimate->is_reachable)
			bounds[from].most_calls = INFINITY;
		for (uint32_t k = calls->shape.starts[from];
		     estimate->is_reachable && k < calls->shape.starts[from + 1]; k++) {
			const struct call_edge *edge = &calls->edges.items[k];
			const struct block_flow *flow =
				estimates_flow(estimates, from, edge->block);
			bool is_single = edge->kind == CALL_DIRECT && flow->depth == 0;
			bool is_sure =
				edge->kind == CALL_DIRECT && expf(flow->log_chance) > SURE_CHANCE;
			bounds[edge->to].surely_runs |= is_sure && bounds[from].surely_runs;
			bounds[edge->to].most_calls +=
				is_single ? bounds[from].most_calls : INFINITY;
		}
	}
	return bounds;
}

/// The functions without IR get the share that they have of the machine code.
static void share_by_size(const struct program *program, double *shares)
{
	double by_size = 0;
	double by_model = 0;
	for (size_t row = 0; row < program->row_origins.count; row++) {
		struct row_origin origin = program->row_origins.items[row];
		double size_bytes = (double)program->rows->functions.items[row].size_bytes;
		if (origin.routine == NO_INDEX) {
			shares[row] = size_bytes * (origin.is_incidental ? INCIDENTAL_WEIGHT : 1);
			by_size += shares[row];
		} else {
			uint32_t blocks =
				program->routines.items[origin.routine].function->blocks.count;
			by_model += size_bytes > 0 ? size_bytes : BYTES_PER_BLOCK * blocks;
		}
	}
	double total = by_model > 0 ? fmin(by_size / (by_size + by_model), MAX_SIZE_SHARE) : 1;
	for (size_t row = 0; by_size > 0 && row < program->row_origins.count; row++)
		shares[row] *= total / by_size;
}

void attribute_nodes(const struct program *program, const struct call_graph *calls,
		     const struct estimates *estimates, struct program_graph *out)
{
	add_parts(program, calls, estimates, out);
	add_call_parts(calls, estimates, out);
	out->call_bounds = bound_calls(calls, estimates);
	out->row_nodes = indices_new(program->row_origins.count);
	out->caller_nodes = indices_new(program->row_origins.count);
	for (uint32_t node = 0; node < calls->nodes.count; node++) {
		struct call_graph_node described = calls->nodes.items[node];
		if (described.kind == NODE_BRIDGE)
			out->caller_nodes[described.index] = node;
		uint32_t row = described.kind == NODE_ROUTINE
				       ? program->routines.items[described.index].row
				       : NO_INDEX;
		if (row != NO_INDEX && program->row_origins.items[row].routine == described.index) {
			out->row_nodes[row] = node;
			out->caller_nodes[row] = node;
		}
	}
	out->size_shares = memory_new(program->row_origins.count, sizeof(*out->size_shares));
	share_by_size(program, out->size_shares);
}
