#include "predict/extents.h"

#include <math.h>

struct measurer {
	const struct program *program;
	const struct call_graph *calls;
	const struct estimates *estimates;
	/// [nodes]: the calls that share its amounts.
	uint32_t *sharers;
	struct extents out;
};

void extent_add(struct extent *sum, const struct extent *part)
{
	for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
		sum->amounts[amount] += part->amounts[amount];
	sum->loop_height = fmaxf(sum->loop_height, part->loop_height);
	sum->largest_callee = fmaxf(sum->largest_callee, part->largest_callee);
	sum->returns |= part->returns;
	sum->fails |= part->fails;
}

static bool shares_callee(const struct estimates *estimates, const struct call_edge *edge)
{
	const struct node_estimate *caller = &estimates->nodes[edge->from];
	const struct node_estimate *callee = &estimates->nodes[edge->to];
	return callee->position > caller->position && caller->is_reachable == callee->is_reachable;
}

static struct extent measure_block(const struct program *program, uint32_t module,
				   const struct summary_block *block, const struct block_flow *flow)
{
	struct extent extent = {.returns = block->flags & BLOCK_RETURNS, .fails = flow->is_cold};
	extent.amounts[AMOUNT_CODE] = (float)summary_block_size(block);
	extent.amounts[AMOUNT_LOOP_CODE] = flow->depth > 0 ? extent.amounts[AMOUNT_CODE] : 0;
	extent.amounts[AMOUNT_ARITHMETIC] = (float)block->operations[OPERATION_FLOAT] +
					    (float)block->operations[OPERATION_BITS];
	extent.amounts[AMOUNT_COMPLAINTS] = (block->flags & BLOCK_COMPLAINS) != 0;
	SPAN_FOREACH(call, &program_summary(program, module)->calls, block->calls) {
		extent.amounts[AMOUNT_STRINGS] += (float)call->string_arguments;
		if (call->callee == NO_INDEX)
			continue;
		enum library_class class = program->targets[module][call->callee].library_class;
		extent.amounts[AMOUNT_OUTPUT] += class == LIBRARY_OUTPUT;
		extent.amounts[AMOUNT_INPUT] += class == LIBRARY_INPUT;
	}
	return extent;
}

static void add_callee(const struct measurer *measurer, const struct call_edge *edge,
		       struct extent *block)
{
	if (!shares_callee(measurer->estimates, edge))
		return;
	struct extent callee =
		measurer->out.blocks[measurer->estimates->nodes[edge->to].blocks.first];
	callee.largest_callee = fmaxf(callee.largest_callee, callee.amounts[AMOUNT_CODE]);
	callee.returns = callee.fails = false;
	for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
		callee.amounts[amount] /= (float)measurer->sharers[edge->to];
	extent_add(block, &callee);
}

/// Its callees are measured already.
static void measure_node(struct measurer *measurer, uint32_t node)
{
	const struct call_graph *calls = measurer->calls;
	struct span span = measurer->estimates->nodes[node].blocks;
	struct extent *extents = &measurer->out.blocks[span.first];
	AUTO(memory_release) bool *has_calls = memory_new(span.count, sizeof(*has_calls));
	for (uint32_t k = calls->shape.starts[node]; k < calls->shape.starts[node + 1]; k++) {
		const struct call_edge *edge = &calls->edges.items[k];
		has_calls[edge->block] = true;
		add_callee(measurer, edge, &extents[edge->block]);
	}
	if (calls->nodes.items[node].kind != NODE_ROUTINE)
		return;

	const struct routine *routine =
		&measurer->program->routines.items[calls->nodes.items[node].index];
	const struct ir_summary *summary = program_summary(measurer->program, routine->module);
	const struct summary_block *blocks =
		&summary->blocks.items[routine->function->blocks.first];
	const struct block_flow *flows = estimates_flow(measurer->estimates, node, 0);
	struct regions *regions = &measurer->out.regions[node];
	*regions = regions_find(summary, routine->function, flows, has_calls);
	for (size_t i = regions->order.count; i-- > 0;) {
		uint32_t block = regions->order.items[i];
		struct extent own = measure_block(measurer->program, routine->module,
						  &blocks[block], &flows[block]);
		extent_add(&extents[block], &own);
		extents[block].loop_height += flows[block].is_header;
		if (i > 0)
			extent_add(&extents[regions->places[block].anchor], &extents[block]);
	}
}

struct extents extents_measure(const struct program *program, const struct call_graph *calls,
			       const struct estimates *estimates)
{
	size_t count = calls->nodes.count;
	AUTO(memory_release) uint32_t *sharers = memory_new(count, sizeof(*sharers));
	VEC_FOREACH(edge, &calls->edges)
		sharers[edge->to] += shares_callee(estimates, edge);
	struct measurer measurer = {program, calls, estimates, sharers, .out.node_count = count};
	measurer.out.regions = memory_new(count, sizeof(struct regions));
	measurer.out.blocks = memory_new(estimates->flows.count, sizeof(struct extent));
	for (size_t i = count; i-- > 0;) {
		uint32_t node = estimates->order[i];
		measure_node(&measurer, node);
		if (sharers[node] == 0 && estimates->nodes[node].is_reachable)
			extent_add(&measurer.out.total,
				   &measurer.out.blocks[estimates->nodes[node].blocks.first]);
	}
	return measurer.out;
}

void extents_release(struct extents *extents)
{
	for (size_t i = 0; i < extents->node_count; i++)
		regions_release(&extents->regions[i]);
	free(extents->regions);
	free(extents->blocks);
}
