#include "predict/estimates.h"

#include <math.h>

/// The bounds of every logarithm of calls and costs.
#define LOG_FLOOR (-20.0f)
#define LOG_CEILING 40.0f
/// What a function starts with if nothing reaches it, and if a library exports it but also calls
/// it.
#define LOG_UNREACHED (-12.0f)
#define LOG_INNER_ENTRY (-2.0f)
#define RECURSION_CALLS 10.0f
/// Tempering clamps a block's log frequency to this, either way, and then halves it.
#define TEMPER_LIMIT 8.0f
/// What a call into a library is taken to cost, in instructions.
#define LIBRARY_CALL_COST 30.0

enum {
	MAX_LOOP_DEPTH = 32
};

float log_add(float left, float right)
{
	return fmaxf(left, right) + log1pf(expf(-fabsf(left - right)));
}

static float bounded(float logarithm)
{
	return fminf(fmaxf(logarithm, LOG_FLOOR), LOG_CEILING);
}

static uint32_t deeper(uint32_t known, uint32_t depth)
{
	depth = depth < MAX_LOOP_DEPTH ? depth : MAX_LOOP_DEPTH;
	return depth > known ? depth : known;
}

static bool *find_returning(const struct program *program)
{
	bool *returns = memory_new(program->routines.count, sizeof(*returns));
	for (size_t i = 0; i < program->routines.count; i++) {
		const struct routine *routine = &program->routines.items[i];
		SPAN_FOREACH(block, &program_summary(program, routine->module)->blocks,
			     routine->function->blocks)
			returns[i] |= block->flags & BLOCK_RETURNS;
	}
	return returns;
}

static bool block_fails(const struct program *program, const bool *returns, uint32_t module,
			const struct summary_block *block)
{
	bool fails = block->flags & (BLOCK_DEAD_END | BLOCK_HANDLES_EXCEPTION | BLOCK_CALLS_COLD);
	SPAN_FOREACH(call, &program_summary(program, module)->calls, block->calls) {
		if (call->callee == NO_INDEX)
			continue;
		struct target target = program->targets[module][call->callee];
		fails |= target.kind == TARGET_ROUTINE ? !returns[target.index]
						       : target.library_class == LIBRARY_FAILURE;
	}
	return fails;
}

static double block_cost(const struct program *program, uint32_t module,
			 const struct summary_block *block)
{
	double cost = (double)summary_block_size(block);
	SPAN_FOREACH(call, &program_summary(program, module)->calls, block->calls)
		if (call->callee != NO_INDEX &&
		    program->targets[module][call->callee].kind == TARGET_LIBRARY)
			cost += LIBRARY_CALL_COST;
	return cost;
}

static void estimate_routine(const struct program *program, const bool *returns,
			     const struct routine *routine, struct block_flow *flows,
			     struct node_estimate *node)
{
	const struct ir_summary *summary = program_summary(program, routine->module);
	const struct summary_block *blocks =
		&summary->blocks.items[routine->function->blocks.first];
	for (uint32_t i = 0; i < node->blocks.count; i++)
		flows[i].is_cold = block_fails(program, returns, routine->module, &blocks[i]);
	flow_analyze(summary, routine->function, flows);

	double cost = 0;
	for (uint32_t i = 0; i < node->blocks.count; i++) {
		flows[i].log_frequency = bounded(flows[i].log_frequency);
		cost += exp((double)flows[i].log_frequency) *
			block_cost(program, routine->module, &blocks[i]);
		node->loop_height = deeper(node->loop_height, flows[i].depth);
	}
	node->log_cost = bounded((float)log(cost));
}

static void estimate_functions(const struct program *program, const struct call_graph *graph,
			       struct estimates *estimates)
{
	AUTO(memory_release) bool *returns = find_returning(program);
	for (size_t i = 0; i < graph->nodes.count; i++) {
		const struct call_graph_node *node = &graph->nodes.items[i];
		const struct routine *routine =
			node->kind == NODE_ROUTINE ? &program->routines.items[node->index] : NULL;
		struct span blocks = {estimates->flows.count,
				      routine ? routine->function->blocks.count : 1};
		estimates->nodes[i].blocks = blocks;
		for (uint32_t block = 0; block < blocks.count; block++)
			VEC_PUSH(&estimates->flows, (struct block_flow){0});
		if (routine)
			estimate_routine(program, returns, routine,
					 &estimates->flows.items[blocks.first],
					 &estimates->nodes[i]);
	}
}

typedef VEC(uint32_t) node_list;

/// Breadth first from the nodes of `queue` after `start`. Unvisited nodes have a depth of NO_INDEX.
static void measure_depths(const struct call_graph *graph, struct node_estimate *nodes,
			   node_list *queue, size_t start)
{
	for (size_t i = start; i < queue->count; i++) {
		uint32_t from = queue->items[i];
		for (uint32_t edge = graph->shape.starts[from];
		     edge < graph->shape.starts[from + 1]; edge++) {
			struct node_estimate *callee = &nodes[graph->shape.targets[edge]];
			if (callee->call_depth != NO_INDEX)
				continue;
			callee->call_depth = nodes[from].call_depth +
					     (graph->nodes.items[from].kind != NODE_HUB);
			callee->is_reachable = nodes[from].is_reachable;
			VEC_PUSH(queue, graph->shape.targets[edge]);
		}
	}
}

/// The order in which the searches start: from the top of the program down.
enum start {
	START_UNCALLED_ROOTS,
	START_OTHER_ROOTS,
	START_UNCALLED,
	START_ANY,
};

/// Sets depths and reachability, and returns the nodes in the order in which they were reached.
static node_list search_from_roots(const struct call_graph *graph, struct node_estimate *nodes)
{
	node_list queue = {0};
	for (enum start start = 0; start <= START_ANY; start++) {
		size_t first = queue.count;
		for (uint32_t i = 0; i < graph->nodes.count; i++) {
			bool needs_root = start <= START_OTHER_ROOTS;
			bool needs_uncalled =
				start == START_UNCALLED_ROOTS || start == START_UNCALLED;
			if (nodes[i].call_depth != NO_INDEX ||
			    (needs_root && !graph->nodes.items[i].is_root) ||
			    (needs_uncalled && nodes[i].caller_count > 0))
				continue;
			nodes[i].call_depth = 0;
			nodes[i].is_reachable = needs_root;
			VEC_PUSH(&queue, i);
		}
		measure_depths(graph, nodes, &queue, first);
	}
	return queue;
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/// Orders by component, and within a cycle by distance from the roots: long detours through a cycle
/// would multiply its frequencies many times over.
static void order_nodes(const struct call_graph *graph, struct estimates *estimates)
{
	struct node_estimate *nodes = estimates->nodes;
	AUTO(memory_release) uint32_t *components = digraph_components(&graph->shape);
	for (size_t i = 0; i < graph->nodes.count; i++)
		nodes[i].call_depth = NO_INDEX;
	VEC_FOREACH(edge, &graph->edges) {
		nodes[edge->to].caller_count += edge->from != edge->to;
		nodes[edge->to].calls_itself |= edge->from == edge->to;
		nodes[edge->to].is_in_cycle |= components[edge->from] == components[edge->to];
	}

	AUTO(vec_release) node_list reached = search_from_roots(graph, nodes);
	AUTO(vec_release) VEC(uint64_t) keys = {0};
	for (uint32_t i = 0; i < reached.count; i++)
		VEC_PUSH(&keys, index_pair(components[reached.items[i]], i));
	VEC_SORT(&keys, compare_keys);
	for (uint32_t i = 0; i < keys.count; i++) {
		estimates->order[i] = reached.items[(uint32_t)keys.items[i]];
		nodes[estimates->order[i]].position = i;
	}
}

float estimates_edge_log_calls(const struct estimates *estimates, const struct call_edge *edge)
{
	return estimates->nodes[edge->from].log_calls +
	       estimates_flow(estimates, edge->from, edge->block)->log_frequency + edge->log_weight;
}

static void pass_down(struct estimates *estimates, const struct call_edge *edge)
{
	const struct node_estimate *caller = &estimates->nodes[edge->from];
	struct node_estimate *callee = &estimates->nodes[edge->to];
	if (callee->position <= caller->position || caller->is_reachable != callee->is_reachable)
		return;
	const struct block_flow *flow = estimates_flow(estimates, edge->from, edge->block);
	float tempered = fminf(fmaxf(flow->log_frequency, -TEMPER_LIMIT), TEMPER_LIMIT) / 2;
	callee->log_calls =
		bounded(log_add(callee->log_calls, estimates_edge_log_calls(estimates, edge)));
	callee->log_tempered_calls =
		bounded(fmaxf(callee->log_tempered_calls,
			      caller->log_tempered_calls + tempered + edge->log_weight / 2));
	callee->log_chance = fmaxf(callee->log_chance, caller->log_chance + flow->log_chance +
							       fminf(edge->log_weight, 0));
	callee->loop_depth = deeper(callee->loop_depth, caller->loop_depth + flow->depth);
}

static void propagate_calls(const struct call_graph *graph, struct estimates *estimates)
{
	for (size_t i = 0; i < graph->nodes.count; i++) {
		struct node_estimate *node = &estimates->nodes[i];
		float start = node->is_reachable ? LOG_FLOOR : LOG_UNREACHED;
		if (graph->nodes.items[i].is_root)
			start = node->call_depth == 0 ? 0 : LOG_INNER_ENTRY;
		node->log_calls = start;
		node->log_tempered_calls = start;
		node->log_chance = start;
	}
	for (size_t i = 0; i < graph->nodes.count; i++) {
		uint32_t from = estimates->order[i];
		if (estimates->nodes[from].calls_itself) {
			estimates->nodes[from].log_calls += logf(RECURSION_CALLS);
			estimates->nodes[from].log_tempered_calls += logf(RECURSION_CALLS) / 2;
		}
		for (uint32_t edge = graph->shape.starts[from];
		     edge < graph->shape.starts[from + 1]; edge++)
			pass_down(estimates, &graph->edges.items[edge]);
	}
}

static void propagate_costs(const struct call_graph *graph, struct estimates *estimates)
{
	for (size_t i = graph->nodes.count; i-- > 0;) {
		uint32_t from = estimates->order[i];
		struct node_estimate *caller = &estimates->nodes[from];
		caller->log_total_cost = caller->log_cost;
		for (uint32_t k = graph->shape.starts[from]; k < graph->shape.starts[from + 1];
		     k++) {
			const struct call_edge *edge = &graph->edges.items[k];
			const struct node_estimate *callee = &estimates->nodes[edge->to];
			if (callee->position <= caller->position)
				continue;
			const struct block_flow *flow =
				estimates_flow(estimates, from, edge->block);
			float log_cost =
				flow->log_frequency + edge->log_weight + callee->log_total_cost;
			caller->log_total_cost = bounded(log_add(caller->log_total_cost, log_cost));
			caller->loop_height =
				deeper(caller->loop_height, flow->depth + callee->loop_height);
		}
	}
}

static void mark_surely_reachable(const struct call_graph *graph, struct node_estimate *nodes)
{
	AUTO(vec_release) node_list pending = {0};
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (graph->nodes.items[i].is_root)
			VEC_PUSH(&pending, i);
	while (pending.count > 0) {
		uint32_t from = pending.items[--pending.count];
		if (nodes[from].is_surely_reachable)
			continue;
		nodes[from].is_surely_reachable = true;
		for (uint32_t k = graph->shape.starts[from]; k < graph->shape.starts[from + 1];
		     k++) {
			enum call_kind kind = graph->edges.items[k].kind;
			if (kind != CALL_INDIRECT && kind != CALL_ESCAPED)
				VEC_PUSH(&pending, graph->shape.targets[k]);
		}
	}
}

struct estimates estimates_make(const struct program *program, const struct call_graph *graph)
{
	struct estimates estimates = {
		.nodes = memory_new(graph->nodes.count, sizeof(*estimates.nodes)),
		.order = memory_new(graph->nodes.count, sizeof(*estimates.order)),
	};
	estimate_functions(program, graph, &estimates);
	order_nodes(graph, &estimates);
	mark_surely_reachable(graph, estimates.nodes);
	propagate_calls(graph, &estimates);
	propagate_costs(graph, &estimates);
	return estimates;
}

void estimates_release(struct estimates *estimates)
{
	free(estimates->nodes);
	vec_release(&estimates->flows);
	free(estimates->order);
}
