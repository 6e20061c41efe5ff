#include "predict/features.h"

#include <math.h>

#include "base/file.h"
#include "predict/region_features.h"

/// How far below the program's greatest time a function's is still told apart.
#define MIN_RELATIVE_TIME (-30.0f)
/// The logarithm of the bytes that an instruction usually becomes.
#define USUAL_DENSITY 1.3f

struct maker {
	const struct program *program;
	const struct call_graph *calls;
	const struct estimates *estimates;
	const struct extents *extents;
	struct gnn_graph graph;
	/// [nodes]
	uint32_t *first_regions;
	struct name_reader names;
};

static void describe_body(const struct summary_block *blocks, const struct block_flow *flows,
			  uint32_t count, float *row)
{
	double size = 0;
	double size_in_loops = 0;
	double cold_size = 0;
	double largest = 0;
	size_t loops = 0;
	size_t calls = 0;
	double depth = 0;
	double variable_depth = 0;
	for (uint32_t i = 0; i < count; i++) {
		double block_size = (double)summary_block_size(&blocks[i]);
		size += block_size;
		size_in_loops += flows[i].depth > 0 ? block_size : 0;
		cold_size += flows[i].is_cold ? block_size : 0;
		largest = fmax(largest, block_size);
		loops += flows[i].is_header;
		calls += blocks[i].calls.count;
		depth = fmax(depth, flows[i].depth);
		variable_depth = fmax(variable_depth, flows[i].variable_depth);
	}
	row[FUNCTION_FEATURE_SIZE] = log_count(size);
	row[FUNCTION_FEATURE_BLOCKS] = log_count(count);
	row[FUNCTION_FEATURE_LOOPS] = log_count((double)loops);
	row[FUNCTION_FEATURE_OWN_DEPTH] = log_count(depth);
	row[FUNCTION_FEATURE_VARIABLE_DEPTH] = log_count(variable_depth);
	row[FUNCTION_FEATURE_SIZE_IN_LOOPS] = log_count(size_in_loops);
	row[FUNCTION_FEATURE_COLD_SHARE] = (float)(cold_size / size);
	row[FUNCTION_FEATURE_LARGEST_BLOCK] = log_count(largest);
	row[FUNCTION_FEATURE_CALLS_MADE] = log_count((double)calls);
}

static void describe_name(struct maker *maker, const char *name, float *columns)
{
	uint32_t hints = name_hints_of(&maker->names, name);
	for (int hint = 0; hint < NAME_HINT_COUNT; hint++)
		columns[hint] = (float)(hints >> hint & 1);
}

static void describe_routine(struct maker *maker, uint32_t node, const struct routine *routine,
			     float *row)
{
	const struct program *program = maker->program;
	const struct summary_function *function = routine->function;
	describe_body(
		&program_summary(program, routine->module)->blocks.items[function->blocks.first],
		estimates_flow(maker->estimates, node, 0), function->blocks.count, row);
	row[FUNCTION_FEATURE_PROGRAM_SIZE] = log_count(maker->extents->total.amounts[AMOUNT_CODE]);
	row[FUNCTION_FEATURE_DENSITY] = function->object_bytes ? log_count(function->object_bytes) -
									 row[FUNCTION_FEATURE_SIZE]
							       : USUAL_DENSITY;
	row[FUNCTION_FEATURE_ARGUMENTS] = log_count(function->argument_count);
	row[FUNCTION_FEATURE_RETURNS_VALUE] = (function->flags & FUNCTION_RETURNS_VALUE) != 0;
	row[FUNCTION_FEATURE_VARIADIC] = (function->flags & FUNCTION_VARIADIC) != 0;
	row[FUNCTION_FEATURE_INTERNAL] =
		(routine_symbol(program, routine)->flags & SYMBOL_INTERNAL) != 0;
	row[FUNCTION_FEATURE_MARKED_COLD] = (function->flags & FUNCTION_MARKED_COLD) != 0;
	row[FUNCTION_FEATURE_MARKED_INLINE] = (function->flags & FUNCTION_MARKED_INLINE) != 0;

	if (routine->row != NO_INDEX)
		describe_name(maker, program->rows->functions.items[routine->row].name,
			      row + FUNCTION_FEATURE_NAME_HINTS);
	const char *file = *function->file ? function->file
					   : program_summary(program, routine->module)->source;
	describe_name(maker, path_base_name(file), row + FUNCTION_FEATURE_FILE_HINTS);
}

static void describe_place(const struct call_graph_node *node, const struct node_estimate *estimate,
			   float *row)
{
	row[FUNCTION_FEATURE_RELAY] = node->kind != NODE_ROUTINE;
	row[FUNCTION_FEATURE_ADDRESS_TAKEN] = node->is_address_taken;
	row[FUNCTION_FEATURE_REACHABLE] = estimate->is_reachable;
	row[FUNCTION_FEATURE_SURELY_REACHABLE] = estimate->is_surely_reachable;
	row[FUNCTION_FEATURE_IN_CYCLE] = estimate->is_in_cycle;
	row[FUNCTION_FEATURE_CALLS_ITSELF] = estimate->calls_itself;
	row[FUNCTION_FEATURE_CALL_DEPTH] = log_count(estimate->call_depth);
	row[FUNCTION_FEATURE_CALLERS] = log_count(estimate->caller_count);
	row[FUNCTION_FEATURE_LOOP_DEPTH] = log_count(estimate->loop_depth);
	row[FUNCTION_FEATURE_LOOP_HEIGHT] = log_count(estimate->loop_height);
	row[FUNCTION_FEATURE_CALLS] = estimate->log_calls;
	row[FUNCTION_FEATURE_TEMPERED_CALLS] = estimate->log_tempered_calls;
	row[FUNCTION_FEATURE_CHANCE] = estimate->log_chance;
	row[FUNCTION_FEATURE_COST] = estimate->log_cost;
	row[FUNCTION_FEATURE_TOTAL_COST] = estimate->log_total_cost;
}

static float *function_row(struct maker *maker, uint32_t node)
{
	return &maker->graph.function_features.items[(size_t)node * FUNCTION_FEATURE_COUNT];
}

struct timed_node {
	float log_time;
	uint32_t node;
};

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct timed_node *)left)->log_time,
		       ((const struct timed_node *)right)->log_time);
}

static void rank_times(struct maker *maker)
{
	AUTO(vec_release) VEC(struct timed_node) times = {0};
	for (uint32_t i = 0; i < maker->calls->nodes.count; i++) {
		const struct node_estimate *estimate = &maker->estimates->nodes[i];
		if (maker->calls->nodes.items[i].kind == NODE_ROUTINE)
			VEC_PUSH(&times,
				 (struct timed_node){estimate->log_calls + estimate->log_cost, i});
	}
	VEC_SORT(&times, compare_times);
	size_t rank = 0;
	for (size_t i = 0; i < times.count; i++) {
		struct timed_node timed = times.items[i];
		if (timed.log_time > times.items[rank].log_time)
			rank = i;
		float *row = function_row(maker, timed.node);
		row[FUNCTION_FEATURE_RELATIVE_TIME] =
			fmaxf(timed.log_time - VEC_LAST(&times).log_time, MIN_RELATIVE_TIME);
		row[FUNCTION_FEATURE_TIME_RANK] = (float)(rank + 1) / (float)times.count;
	}
}

static uint32_t module_of(const struct maker *maker, uint32_t node)
{
	struct call_graph_node described = maker->calls->nodes.items[node];
	return described.kind == NODE_ROUTINE
		       ? maker->program->routines.items[described.index].module
		       : NO_INDEX;
}

/// The share of the callee's estimated calls that come along an edge.
static float share_of_calls(const struct estimates *estimates, const struct call_edge *edge)
{
	return expf(fminf(estimates_edge_log_calls(estimates, edge) -
				  estimates->nodes[edge->to].log_calls,
			  0));
}

static void add_call(struct maker *maker, const struct call_edge *edge)
{
	const struct node_estimate *caller = &maker->estimates->nodes[edge->from];
	const struct node_estimate *callee = &maker->estimates->nodes[edge->to];
	const struct block_flow *flow = estimates_flow(maker->estimates, edge->from, edge->block);
	const struct block_place *places = maker->extents->regions[edge->from].places;
	uint32_t region =
		maker->first_regions[edge->from] + (places ? places[edge->block].region : 0);
	float *row = gnn_graph_add_call(
		&maker->graph,
		(struct gnn_call){region, edge->to, edge->log_weight, edge->kind == CALL_DIRECT});
	row[CALL_FEATURE_KINDS + edge->kind] = 1;
	row[CALL_FEATURE_WEIGHT] = edge->log_weight;
	row[CALL_FEATURE_FREQUENCY] = flow->log_frequency;
	row[CALL_FEATURE_DEPTH] = log_count(flow->depth);
	row[CALL_FEATURE_COLD] = flow->is_cold;
	row[CALL_FEATURE_SHARE] = share_of_calls(maker->estimates, edge);
	row[CALL_FEATURE_CLOSES_CYCLE] = callee->position <= caller->position;
	row[CALL_FEATURE_SAME_MODULE] = module_of(maker, edge->from) != NO_INDEX &&
					module_of(maker, edge->from) == module_of(maker, edge->to);
	if (edge->site) {
		row[CALL_FEATURE_CONSTANT_ARGUMENTS] = log_count(edge->site->constant_arguments);
		row[CALL_FEATURE_STRING_ARGUMENTS] = log_count(edge->site->string_arguments);
	}
}

static void inherit_along(struct maker *maker, const struct call_edge *edge)
{
	const struct node_estimate *from = &maker->estimates->nodes[edge->from];
	const struct node_estimate *to = &maker->estimates->nodes[edge->to];
	if (to->position <= from->position || from->is_reachable != to->is_reachable)
		return;
	const struct block_flow *flow = estimates_flow(maker->estimates, edge->from, edge->block);
	const float *caller = function_row(maker, edge->from);
	float *callee = function_row(maker, edge->to);
	float share = share_of_calls(maker->estimates, edge);
	float parallel =
		edge->kind == CALL_PARALLEL ? STRONG_FEATURE : caller[FUNCTION_FEATURE_IN_PARALLEL];
	callee[FUNCTION_FEATURE_IN_PARALLEL] += share * parallel;
	callee[FUNCTION_FEATURE_SITE_DEPTH] =
		fmaxf(callee[FUNCTION_FEATURE_SITE_DEPTH], log_count(flow->depth));
	callee[FUNCTION_FEATURE_IN_INNERMOST_LOOP] += share * (float)flow->in_innermost_loop;
}

/// Passes traits down from callers to callees.
static void inherit(struct maker *maker)
{
	const struct call_graph *calls = maker->calls;
	for (size_t i = 0; i < calls->nodes.count; i++) {
		uint32_t from = maker->estimates->order[i];
		for (uint32_t k = calls->shape.starts[from]; k < calls->shape.starts[from + 1]; k++)
			inherit_along(maker, &calls->edges.items[k]);
	}
}

static void add_node(struct maker *maker, uint32_t index, struct program_graph *out)
{
	const struct program_facts facts = {maker->program, maker->calls, maker->estimates,
					    maker->extents};
	const struct call_graph_node *node = &maker->calls->nodes.items[index];
	const struct node_estimate *estimate = &maker->estimates->nodes[index];
	float *row =
		gnn_graph_add_function(&maker->graph, (struct gnn_function){
							      .is_hub = node->kind != NODE_ROUTINE,
							      .is_root = node->is_root,
							      .position = estimate->position,
						      });
	describe_place(node, estimate, row);
	extent_describe(&facts, &maker->extents->blocks[estimate->blocks.first],
			row + FUNCTION_FEATURE_EXTENT);
	maker->first_regions[index] = maker->graph.regions.count;
	if (node->kind != NODE_ROUTINE) {
		gnn_graph_add_region(&maker->graph,
				     (struct gnn_region){.function = index, .parent = NO_INDEX});
		VEC_PUSH(&out->region_blocks, estimate->blocks.first);
		return;
	}
	describe_routine(maker, index, &maker->program->routines.items[node->index], row);
	region_features_add(&facts, index, &maker->graph);
	VEC_FOREACH(region, &maker->extents->regions[index].list)
		VEC_PUSH(&out->region_blocks, estimate->blocks.first + region->body);
}

void features_make(const struct program *program, const struct call_graph *calls,
		   const struct estimates *estimates, struct program_graph *out)
{
	AUTO(extents_release) struct extents extents = extents_measure(program, calls, estimates);
	AUTO(memory_release) uint32_t *first_regions = indices_new(calls->nodes.count);
	struct maker maker = {
		.program = program,
		.calls = calls,
		.estimates = estimates,
		.extents = &extents,
		.graph.schema = features_schema(),
		.first_regions = first_regions,
	};
	for (uint32_t i = 0; i < calls->nodes.count; i++)
		add_node(&maker, i, out);
	rank_times(&maker);
	inherit(&maker);
	VEC_FOREACH(edge, &calls->edges)
		add_call(&maker, edge);
	name_reader_release(&maker.names);
	out->graph = maker.graph;
}
