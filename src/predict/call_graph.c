#include "predict/call_graph.h"

#include <assert.h>
#include <math.h>

#include "predict/candidates.h"
#include "predict/machine_calls.h"

/// The share of an indirect call that goes to functions of its type that are kept elsewhere.
#define STRAY_SHARE 0.05f
/// How often sorting or searching calls its comparison.
#define SORT_CALLBACKS 100.0f

/// A block of a function. The node is NO_INDEX for what happens before main.
struct place {
	uint32_t node;
	uint32_t block;
};

struct indirect_call {
	struct place place;
	const struct summary_call *site;
};

struct escape {
	struct place place;
	uint32_t node;
};

struct builder {
	const struct program *program;
	struct call_graph graph;
	/// [routines] and [rows]: their nodes, or NO_INDEX.
	uint32_t *routine_nodes;
	uint32_t *bridge_nodes;
	/// [tables]
	bool *tables_seen;
	/// Nodes before this one have been walked.
	uint32_t walked_count;
	/// The walk is still among what the roots reach. Only there do taken addresses count.
	bool is_live;
	struct digraph machine_calls;

	struct callee_sets candidates;
	VEC(struct indirect_call) indirect_calls;
	/// Where each function's address was first taken.
	VEC(struct escape) escapes;
};

static uint32_t add_node(struct builder *builder, enum call_node_kind kind, uint32_t index)
{
	VEC_PUSH(&builder->graph.nodes, (struct call_graph_node){.kind = kind, .index = index});
	return builder->graph.nodes.count - 1;
}

static uint32_t routine_node(struct builder *builder, uint32_t routine)
{
	if (builder->routine_nodes[routine] == NO_INDEX)
		builder->routine_nodes[routine] = add_node(builder, NODE_ROUTINE, routine);
	return builder->routine_nodes[routine];
}

static uint32_t row_node(struct builder *builder, uint32_t row)
{
	uint32_t routine = builder->program->row_origins.items[row].routine;
	if (routine != NO_INDEX)
		return routine_node(builder, routine);
	if (builder->bridge_nodes[row] == NO_INDEX)
		builder->bridge_nodes[row] = add_node(builder, NODE_BRIDGE, row);
	return builder->bridge_nodes[row];
}

/// NO_INDEX if the target is not a function of the program.
static uint32_t target_node(struct builder *builder, struct target target)
{
	if (target.kind == TARGET_ROUTINE)
		return routine_node(builder, target.index);
	return target.kind == TARGET_ROW ? row_node(builder, target.index) : NO_INDEX;
}

static void add_edge(struct builder *builder, struct place from, struct call_edge edge)
{
	if (from.node == NO_INDEX) {
		builder->graph.nodes.items[edge.to].is_root = true;
		return;
	}
	edge.from = from.node;
	edge.block = from.block;
	VEC_PUSH(&builder->graph.edges, edge);
}

static void add_callback(struct builder *builder, struct place place, uint32_t node,
			 enum library_class class)
{
	add_edge(builder, place,
		 (struct call_edge){
			 .to = node,
			 .kind = class == LIBRARY_PARALLEL ? CALL_PARALLEL : CALL_BACK,
			 .log_weight = class == LIBRARY_SORT ? logf(SORT_CALLBACKS) : 0,
		 });
}

/// `receiver` is NULL unless the address is passed to a function.
static void take_function(struct builder *builder, struct place place, struct target target,
			  uint32_t slot, const struct target *receiver)
{
	const struct routine *routine = target.kind == TARGET_ROUTINE
						? &builder->program->routines.items[target.index]
						: NULL;
	bool to_library = receiver && receiver->kind != TARGET_ROUTINE;
	// What is not in the binary has no address. An OpenMP body may just have gone unrecognised.
	if (routine && routine->row == NO_INDEX &&
	    !(to_library && receiver->library_class == LIBRARY_PARALLEL))
		return;
	if (!builder->is_live && !to_library)
		return;

	uint32_t node = target_node(builder, target);
	if (!builder->graph.nodes.items[node].is_address_taken && builder->is_live)
		VEC_PUSH(&builder->escapes, (struct escape){place, node});
	builder->graph.nodes.items[node].is_address_taken = true;
	if (to_library)
		add_callback(builder, place, node, receiver->library_class);
	else if (routine)
		callee_sets_add(&builder->candidates,
				(struct pointer_kind){routine->function->type, slot,
						      receiver ? receiver->index : NO_INDEX},
				node);
}

static bool is_function(struct target target)
{
	return target.kind == TARGET_ROUTINE || target.kind == TARGET_ROW;
}

/// Takes the address of each function that the table leads to.
static void take_table(struct builder *builder, struct place place, uint32_t first)
{
	const struct program *program = builder->program;
	AUTO(vec_release) VEC(uint32_t) pending = {0};
	VEC_PUSH(&pending, first);
	while (pending.count > 0) {
		uint32_t index = pending.items[--pending.count];
		if (builder->tables_seen[index])
			continue;
		builder->tables_seen[index] = true;
		struct address_table table = program->tables.items[index];
		SPAN_FOREACH(reference, &program_summary(program, table.module)->references,
			     table.table->references) {
			struct target target = program->targets[table.module][reference->symbol];
			if (target.kind == TARGET_TABLE)
				VEC_PUSH(&pending, target.index);
			else if (is_function(target))
				take_function(builder, place, target, reference->slot, NULL);
		}
	}
}

static void walk_block(struct builder *builder, struct place place, uint32_t module,
		       const struct summary_block *block)
{
	const struct ir_summary *summary = program_summary(builder->program, module);
	const struct target *targets = builder->program->targets[module];
	SPAN_FOREACH(call, &summary->calls, block->calls) {
		if (call->callee == NO_INDEX)
			VEC_PUSH(&builder->indirect_calls, (struct indirect_call){place, call});
		else if (is_function(targets[call->callee]))
			add_edge(builder, place,
				 (struct call_edge){
					 .to = target_node(builder, targets[call->callee]),
					 .site = call});
	}
	SPAN_FOREACH(reference, &summary->references, block->references) {
		struct target target = targets[reference->symbol];
		if (target.kind == TARGET_TABLE && builder->is_live)
			take_table(builder, place, target.index);
		else if (is_function(target))
			take_function(builder, place, target, reference->slot,
				      reference->receiver == NO_INDEX
					      ? NULL
					      : &targets[reference->receiver]);
	}
}

static bool has_node(const struct builder *builder, uint32_t row)
{
	uint32_t routine = builder->program->row_origins.items[row].routine;
	return (routine == NO_INDEX ? builder->bridge_nodes[row]
				    : builder->routine_nodes[routine]) != NO_INDEX;
}

static void add_machine_calls(struct builder *builder, uint32_t node, uint32_t row,
			      bool only_to_unreached)
{
	const struct digraph *calls = &builder->machine_calls;
	for (uint32_t edge = calls->starts[row]; edge < calls->starts[row + 1]; edge++)
		if (!only_to_unreached || !has_node(builder, calls->targets[edge]))
			add_edge(builder, (struct place){node, 0},
				 (struct call_edge){.to = row_node(builder, calls->targets[edge]),
						    .kind = CALL_RELAYED});
}

/// Walks the nodes that are new, which adds those that they lead to.
static void walk(struct builder *builder)
{
	const struct program *program = builder->program;
	while (builder->walked_count < builder->graph.nodes.count) {
		uint32_t index = builder->walked_count++;
		struct call_graph_node node = builder->graph.nodes.items[index];
		if (node.kind == NODE_BRIDGE) {
			add_machine_calls(builder, index, node.index, false);
			continue;
		}
		const struct routine *routine = &program->routines.items[node.index];
		const struct summary_block *blocks =
			&program_summary(program, routine->module)
				 ->blocks.items[routine->function->blocks.first];
		for (uint32_t block = 0; block < routine->function->blocks.count; block++)
			walk_block(builder, (struct place){index, block}, routine->module,
				   &blocks[block]);
	}
}

/// What the machine code calls may run, whatever the IR says: the compiler may have merged two
/// identical functions, or have seen other code than clang or flang did.
static void walk_unforeseen_calls(struct builder *builder)
{
	for (uint32_t i = 0; i < builder->graph.nodes.count; i++) {
		struct call_graph_node node = builder->graph.nodes.items[i];
		if (node.kind != NODE_ROUTINE ||
		    builder->program->routines.items[node.index].row == NO_INDEX)
			continue;
		add_machine_calls(builder, i, builder->program->routines.items[node.index].row,
				  true);
		walk(builder);
	}
}

static void add_start(struct builder *builder, uint32_t node)
{
	assert(node < builder->graph.nodes.count);
	builder->graph.nodes.items[node].is_root = true;
	builder->graph.nodes.items[node].is_started_once = true;
}

/// The inputs that may have a main: each program or library, and all the loose ones together.
static uint32_t group_of(const struct program *program, uint32_t binary)
{
	const struct inputs *inputs = program->inputs;
	return binary != NO_INDEX && inputs->binaries.items[binary].is_linked
		       ? binary
		       : inputs->binaries.count;
}

/// True if code outside the inputs is taken to use the symbol.
static bool is_entry(const struct program *program, const bool *has_main, uint32_t module,
		     uint32_t symbol)
{
	const struct inputs *inputs = program->inputs;
	const struct summary_symbol *entry =
		&program_summary(program, module)->symbols.items[symbol];
	uint32_t group = group_of(program, inputs->modules.items[module].binary);
	if (has_main[group] || (entry->flags & SYMBOL_INTERNAL))
		return false;
	// Whoever uses an inline function of a source has a copy of it.
	if (group == inputs->binaries.count)
		return !(entry->flags & SYMBOL_WEAK);
	return !(entry->flags & SYMBOL_HIDDEN) && !inputs->binaries.items[group].is_dependency;
}

static void add_constructors(struct builder *builder, struct address_table table)
{
	const struct program *program = builder->program;
	SPAN_FOREACH(reference, &program_summary(program, table.module)->references,
		     table.table->references) {
		struct target target = program->targets[table.module][reference->symbol];
		if (target.kind == TARGET_ROUTINE &&
		    program->routines.items[target.index].row != NO_INDEX)
			add_start(builder, routine_node(builder, target.index));
	}
}

static void add_roots(struct builder *builder)
{
	const struct program *program = builder->program;
	AUTO(memory_release)
	bool *has_main = memory_new(program->inputs->binaries.count + 1, sizeof(*has_main));
	for (uint32_t row = 0; row < program->row_origins.count; row++) {
		struct row_origin origin = program->row_origins.items[row];
		if (strcmp(program->rows->functions.items[row].symbol, "main") == 0) {
			has_main[group_of(program, origin.binary)] = true;
			add_start(builder, row_node(builder, row));
		}
	}
	for (uint32_t i = 0; i < program->routines.count; i++) {
		const struct routine *routine = &program->routines.items[i];
		if (routine->row != NO_INDEX &&
		    is_entry(program, has_main, routine->module, routine->function->symbol)) {
			uint32_t node = routine_node(builder, i);
			builder->graph.nodes.items[node].is_root = true;
		}
	}
	for (uint32_t i = 0; i < program->tables.count; i++) {
		struct address_table table = program->tables.items[i];
		const char *name = program_summary(program, table.module)
					   ->symbols.items[table.table->symbol]
					   .name;
		if (strcmp(name, "llvm.global_ctors") == 0 ||
		    strcmp(name, "llvm.global_dtors") == 0)
			add_constructors(builder, table);
		else if (is_entry(program, has_main, table.module, table.table->symbol))
			take_table(builder, (struct place){.node = NO_INDEX}, i);
	}
}

static uint32_t set_node(struct builder *builder, struct candidate_set *set)
{
	if (set->nodes.count == 1)
		return set->nodes.items[0];
	if (set->hub == NO_INDEX) {
		set->hub = add_node(builder, NODE_HUB, NO_INDEX);
		VEC_FOREACH(member, &set->nodes)
			add_edge(builder, (struct place){set->hub, 0},
				 (struct call_edge){.to = *member,
						    .kind = CALL_RELAYED,
						    .log_weight = -logf((float)set->nodes.count)});
	}
	return set->hub;
}

static void connect_indirect_call(struct builder *builder, struct indirect_call call)
{
	uint32_t caller = builder->graph.nodes.items[call.place.node].index;
	struct pointer_kind kind = {call.site->type, call.site->slot,
				    call.site->slot == SLOT_ARGUMENT ? caller : NO_INDEX};
	struct candidate_set *narrow;
	struct candidate_set *wide;
	callee_sets_find(&builder->candidates, kind, &narrow, &wide);
	if (!narrow)
		return;
	struct call_edge edge = {
		.to = set_node(builder, narrow), .kind = CALL_INDIRECT, .site = call.site};
	if (narrow != wide) {
		edge.log_weight = logf(1 - STRAY_SHARE);
		add_edge(builder, call.place, edge);
		edge.to = set_node(builder, wide);
		edge.log_weight = logf(STRAY_SHARE);
	}
	add_edge(builder, call.place, edge);
}

/// Runs while all the nodes are still live ones, so that calls in dead code do not count.
static void connect_escapes(struct builder *builder)
{
	AUTO(memory_release)
	bool *is_called = memory_new(builder->graph.nodes.count, sizeof(*is_called));
	VEC_FOREACH(edge, &builder->graph.edges)
		is_called[edge->to] |= edge->from != edge->to;
	VEC_FOREACH(escape, &builder->escapes)
		if (!is_called[escape->node])
			add_edge(builder, escape->place,
				 (struct call_edge){.to = escape->node, .kind = CALL_ESCAPED});
}

static void connect_indirect_calls(struct builder *builder)
{
	VEC_FOREACH(call, &builder->indirect_calls)
		connect_indirect_call(builder, *call);
	builder->indirect_calls.count = 0;
	builder->walked_count = builder->graph.nodes.count;
}

/// Puts the edges in the order of their callers, and otherwise leaves their order.
static void index_edges(struct call_graph *graph)
{
	struct digraph shape = {
		.node_count = graph->nodes.count,
		.starts = memory_new(graph->nodes.count + 1, sizeof(*shape.starts)),
		.targets = memory_new(graph->edges.count, sizeof(*shape.targets)),
	};
	VEC_FOREACH(edge, &graph->edges)
		shape.starts[edge->from]++;
	for (uint32_t node = 0; node < shape.node_count; node++)
		shape.starts[node + 1] += shape.starts[node];

	struct call_edge *sorted = memory_new(graph->edges.count, sizeof(*sorted));
	for (size_t i = graph->edges.count; i-- > 0;) {
		uint32_t place = --shape.starts[graph->edges.items[i].from];
		sorted[place] = graph->edges.items[i];
		shape.targets[place] = sorted[place].to;
	}
	free(graph->edges.items);
	graph->edges.items = sorted;
	graph->edges.capacity = graph->edges.count;
	graph->shape = shape;
}

struct call_graph call_graph_build(const struct program *program)
{
	struct builder builder = {
		.program = program,
		.routine_nodes = indices_new(program->routines.count),
		.bridge_nodes = indices_new(program->row_origins.count),
		.tables_seen = memory_new(program->tables.count, sizeof(*builder.tables_seen)),
		.machine_calls = machine_calls_find(program),
		.is_live = true,
	};
	add_roots(&builder);
	walk(&builder);
	walk_unforeseen_calls(&builder);
	connect_indirect_calls(&builder);
	connect_escapes(&builder);

	builder.is_live = false;
	for (uint32_t i = 0; i < program->routines.count; i++)
		if (program->routines.items[i].row != NO_INDEX)
			routine_node(&builder, i);
	walk(&builder);
	connect_indirect_calls(&builder);
	index_edges(&builder.graph);

	free(builder.routine_nodes);
	free(builder.bridge_nodes);
	free(builder.tables_seen);
	digraph_release(&builder.machine_calls);
	callee_sets_release(&builder.candidates);
	vec_release(&builder.indirect_calls);
	vec_release(&builder.escapes);
	return builder.graph;
}

void call_graph_release(struct call_graph *graph)
{
	vec_release(&graph->nodes);
	vec_release(&graph->edges);
	digraph_release(&graph->shape);
}
