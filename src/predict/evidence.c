#include "predict/evidence.h"

#include "predict/estimates.h"
#include "symbols/names.h"
#include "symbols/source_path.h"

struct collector {
	const struct program *program;
	const struct call_graph *calls;
	const struct estimates *estimates;
	struct evidence *evidence;
	/// By the estimates' flows: for a header, the index of its loop in the evidence.
	uint32_t *loop_of_header;
};

/// One function's blocks.
struct body {
	const struct summary_function *function;
	const struct summary_block *blocks;
	const struct block_flow *flows;
	uint32_t *loop_of_header;
};

static enum loop_bound bound_of(enum branch_test test)
{
	switch (test) {
	case TEST_COUNTER_CONSTANT:
		return BOUND_CONSTANT;
	case TEST_COUNTER_ARGUMENT:
		return BOUND_ARGUMENT;
	case TEST_COUNTER_OTHER:
		return BOUND_COMPUTED;
	default:
		return BOUND_CONDITION;
	}
}

/// Numbers the loops so that each is followed by its inner ones, and otherwise in the order of the
/// blocks, which is that of the source as a rule.
static void add_loops(struct evidence *evidence, const struct body *body)
{
	uint32_t count = body->function->blocks.count;
	// The loops that are directly in no loop hang from one more item, after the blocks.
	AUTO(memory_release) uint32_t *first_inner = indices_new(count + 1);
	AUTO(memory_release) uint32_t *next_beside = indices_new(count);
	for (uint32_t block = count; block-- > 0;) {
		if (!body->flows[block].is_header)
			continue;
		uint32_t outer = body->flows[block].outer_loop;
		uint32_t *list = &first_inner[outer == NO_INDEX ? count : outer];
		next_beside[block] = *list;
		*list = block;
	}

	AUTO(vec_release) VEC(uint32_t) pending = {0};
	VEC_PUSH(&pending, first_inner[count]);
	while (pending.count > 0) {
		uint32_t header = pending.items[--pending.count];
		if (header == NO_INDEX)
			continue;
		const struct block_flow *flow = &body->flows[header];
		body->loop_of_header[header] = evidence->loops.count;
		VEC_PUSH(&evidence->loops,
			 (struct evidence_loop){
				 .depth = flow->depth,
				 .outer = flow->outer_loop == NO_INDEX
						  ? NO_INDEX
						  : body->loop_of_header[flow->outer_loop],
				 .bound = bound_of(flow->loop_test),
			 });
		VEC_PUSH(&pending, next_beside[header]);
		VEC_PUSH(&pending, first_inner[header]);
	}
}

/// Whether a block is a better witness of its loop's end than `other`, which may be NO_INDEX: the
/// test of the loop's counter is the best, and then the first way out.
static bool ends_loop_better(const struct body *body, uint32_t block, uint32_t other)
{
	const struct block_flow *flow = &body->flows[block];
	if (!flow->leaves_loop || other == NO_INDEX)
		return flow->leaves_loop;
	bool is_counter = body->blocks[block].test == flow->loop_test;
	if (is_counter != (body->blocks[other].test == flow->loop_test))
		return is_counter;
	return flow->position < body->flows[other].position;
}

static void note_end(struct evidence *evidence, const struct body *body,
		     const struct summary_block *end, struct evidence_loop *loop)
{
	loop->trips = end->trips;
	const char *file = *end->file ? end->file : body->function->file;
	if (end->line == 0 || !*file)
		return;
	AUTO(memory_release) char *tidy = source_path(NULL, file);
	loop->file = string_table_keep(&evidence->strings, tidy);
	loop->line = end->line;
}

static void describe_body(struct evidence *evidence, const struct body *body,
			  struct evidence_node *node)
{
	node->first_loop = evidence->loops.count;
	add_loops(evidence, body);
	node->loop_count = evidence->loops.count - node->first_loop;

	uint32_t count = body->function->blocks.count;
	AUTO(memory_release) uint32_t *end_of_header = indices_new(count);
	for (uint32_t block = 0; block < count; block++) {
		uint64_t size = summary_block_size(&body->blocks[block]);
		node->instructions += size;
		uint32_t header = body->flows[block].loop;
		if (header == NO_INDEX)
			continue;
		struct evidence_loop *loop = &evidence->loops.items[body->loop_of_header[header]];
		loop->instructions += size;
		loop->calls += body->blocks[block].calls.count;
		if (ends_loop_better(body, block, end_of_header[header]))
			end_of_header[header] = block;
	}
	for (uint32_t header = 0; header < count; header++)
		if (end_of_header[header] != NO_INDEX)
			note_end(evidence, body, &body->blocks[end_of_header[header]],
				 &evidence->loops.items[body->loop_of_header[header]]);
}

static void describe_routine(struct collector *collector, uint32_t index,
			     const struct routine *routine, struct evidence_node *node)
{
	const struct program *program = collector->program;
	AUTO(memory_release)
	char *name = routine->row == NO_INDEX
			     ? symbol_demangle(routine_symbol(program, routine)->name,
					       routine->function->file)
			     : string_copy(program->rows->functions.items[routine->row].name);
	node->name = string_table_keep(&collector->evidence->strings, name);
	struct body body = {
		.function = routine->function,
		.blocks = &program_summary(program, routine->module)
				   ->blocks.items[routine->function->blocks.first],
		.flows = estimates_flow(collector->estimates, index, 0),
		.loop_of_header =
			collector->loop_of_header + collector->estimates->nodes[index].blocks.first,
	};
	describe_body(collector->evidence, &body, node);
}

static void add_node(struct collector *collector, uint32_t index)
{
	const struct program *program = collector->program;
	struct call_graph_node described = collector->calls->nodes.items[index];
	const struct node_estimate *estimate = &collector->estimates->nodes[index];
	struct evidence_node node = {
		.is_reachable = estimate->is_reachable,
		.is_in_cycle = estimate->is_in_cycle,
	};
	if (described.kind == NODE_ROUTINE)
		describe_routine(collector, index, &program->routines.items[described.index],
				 &node);
	if (described.kind == NODE_BRIDGE)
		node.name = string_table_keep(&collector->evidence->strings,
					      program->rows->functions.items[described.index].name);
	VEC_PUSH(&collector->evidence->nodes, node);
}

static void add_call(struct collector *collector, const struct call_edge *edge)
{
	static const enum call_way ways[CALL_KIND_COUNT] = {
		[CALL_DIRECT] = WAY_DIRECT,   [CALL_INDIRECT] = WAY_POINTER,
		[CALL_BACK] = WAY_CALLBACK,   [CALL_PARALLEL] = WAY_PARALLEL,
		[CALL_ESCAPED] = WAY_ADDRESS, [CALL_RELAYED] = WAY_MACHINE_CODE,
	};
	const struct node_estimate *caller = &collector->estimates->nodes[edge->from];
	if (!caller->is_reachable ||
	    collector->estimates->nodes[edge->to].position <= caller->position)
		return;
	const struct block_flow *flow =
		estimates_flow(collector->estimates, edge->from, edge->block);
	VEC_PUSH(&collector->evidence->calls,
		 (struct evidence_call){
			 .caller = edge->from,
			 .callee = edge->to,
			 .way = ways[edge->kind],
			 .loop = flow->depth == 0 ? NO_INDEX
						  : collector->loop_of_header[caller->blocks.first +
									      flow->loop],
			 .log_frequency = flow->log_frequency + edge->log_weight,
		 });
}

struct evidence *evidence_collect(const struct program *program, const struct call_graph *calls,
				  const struct estimates *estimates)
{
	AUTO(memory_release) uint32_t *loop_of_header = indices_new(estimates->flows.count);
	struct collector collector = {program, calls, estimates,
				      memory_new(1, sizeof(struct evidence)), loop_of_header};
	for (uint32_t node = 0; node < calls->nodes.count; node++)
		add_node(&collector, node);
	for (size_t i = 0; i < calls->nodes.count; i++) {
		uint32_t from = estimates->order[i];
		for (uint32_t k = calls->shape.starts[from]; k < calls->shape.starts[from + 1]; k++)
			add_call(&collector, &calls->edges.items[k]);
	}
	return collector.evidence;
}

void evidence_free(struct evidence *evidence)
{
	vec_release(&evidence->nodes);
	vec_release(&evidence->loops);
	vec_release(&evidence->calls);
	string_table_release(&evidence->strings);
	free(evidence);
}
