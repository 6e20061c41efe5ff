#include "predict/features.h"

#include <ctype.h>
#include <math.h>

#include "predict/name_list.h"

/// How far below the program's greatest time a function's is still told apart.
#define MIN_RELATIVE_TIME (-30.0f)

static const char *const hint_words[NAME_HINT_COUNT] = {
	[NAME_SETS_UP] =
		"init* *init setup* create new alloc* open register* config* option* args default*",
	[NAME_TEARS_DOWN] =
		"free *free destroy* delete* dealloc* close release* cleanup finalize fini",
	[NAME_PRINTS] =
		"print* *printf dump* show* display* report* log write* output* save* usage help version",
	[NAME_READS] = "parse* read* load* input*",
	[NAME_FAILS] = "err *error* fatal die panic abort warn* fail* throw*",
	[NAME_CHECKS] = "test* debug* check* verify* valid* assert*",
};

struct maker {
	const struct program *program;
	const struct call_graph *calls;
	const struct estimates *estimates;
	struct gnn_graph graph;
	/// From a word of a name to its hints, as bits.
	struct string_table words;
	VEC(uint32_t) word_hints;
};

static float log_count(double count)
{
	return log1pf((float)count);
}

static uint32_t hints_of_word(struct maker *maker, const char *word)
{
	uint32_t index = string_table_intern(&maker->words, word);
	if (index == maker->word_hints.count) {
		uint32_t hints = 0;
		for (int hint = 0; hint < NAME_HINT_COUNT; hint++)
			hints |= (uint32_t)name_list_matches(hint_words[hint], word) << hint;
		VEC_PUSH(&maker->word_hints, hints);
	}
	return maker->word_hints.items[index];
}

/// The words are those of the function's own name, without its scopes, parameters and templates.
static uint32_t hints_of_name(struct maker *maker, const char *name)
{
	AUTO(buffer_release) struct buffer word = {0};
	uint32_t hints = 0;
	int nesting = 0;
	for (const unsigned char *at = (const unsigned char *)name;; at++) {
		bool starts_word = isupper(*at) && word.size > 0 && islower(at[-1]);
		if (word.size > 0 && (!isalpha(*at) || starts_word)) {
			hints |= hints_of_word(maker, buffer_text(&word));
			word.size = 0;
		}
		if (!*at)
			return hints;
		nesting += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (nesting == 0 && *at == ':')
			hints = 0;
		else if (nesting == 0 && *at == '~')
			hints |= 1U << NAME_TEARS_DOWN;
		else if (nesting == 0 && isalpha(*at))
			buffer_u8(&word, (uint8_t)tolower(*at));
	}
}

static void describe_calls(const struct maker *maker, uint32_t module,
			   const struct summary_block *block, float *row)
{
	SPAN_FOREACH(call, &program_summary(maker->program, module)->calls, block->calls) {
		row[BLOCK_FEATURE_STRING_ARGUMENTS] += (float)call->string_arguments;
		if (call->callee == NO_INDEX) {
			row[BLOCK_FEATURE_INDIRECT_CALLS]++;
			continue;
		}
		struct target target = maker->program->targets[module][call->callee];
		if (target.kind != TARGET_ROUTINE)
			row[BLOCK_FEATURE_LIBRARY_CALLS + target.library_class]++;
	}
	for (int i = BLOCK_FEATURE_LIBRARY_CALLS; i <= BLOCK_FEATURE_STRING_ARGUMENTS; i++)
		if (row[i] > 0)
			row[i] = log_count(row[i]);
}

static void describe_block(const struct summary_block *block, const struct block_flow *flow,
			   float *row)
{
	row[BLOCK_FEATURE_SIZE] = log_count((double)summary_block_size(block));
	for (int i = 0; i < OPERATION_COUNT; i++)
		if (block->operations[i] > 0)
			row[BLOCK_FEATURE_OPERATIONS + i] = log_count(block->operations[i]);
	row[BLOCK_FEATURE_FREQUENCY] = flow->log_frequency;
	row[BLOCK_FEATURE_CHANCE] = flow->log_chance;
	row[BLOCK_FEATURE_DEPTH] = log_count(flow->depth);
	row[BLOCK_FEATURE_VARIABLE_DEPTH] = log_count(flow->variable_depth);
	row[BLOCK_FEATURE_TRIPS] = flow->log_trips;
	row[BLOCK_FEATURE_CONSTANT_LOOP] = flow->loop_test == TEST_COUNTER_CONSTANT;
	row[BLOCK_FEATURE_ARGUMENT_LOOP] = flow->loop_test == TEST_COUNTER_ARGUMENT;
	row[BLOCK_FEATURE_UNCOUNTED_LOOP] = flow->depth > 0 && flow->loop_test == TEST_NONE;
	row[BLOCK_FEATURE_INNERMOST] = flow->in_innermost_loop;
	row[BLOCK_FEATURE_HEADER] = flow->is_header;
	row[BLOCK_FEATURE_LEAVES_LOOP] = flow->leaves_loop;
	row[BLOCK_FEATURE_COLD] = flow->is_cold;
	row[BLOCK_FEATURE_RETURNS] = (block->flags & BLOCK_RETURNS) != 0;
	row[BLOCK_FEATURE_SUCCESSORS] = log_count(block->successors.count);
	row[BLOCK_FEATURE_TESTS_OPTION] = block->test == TEST_GLOBAL_SET;
}

static void add_blocks(struct maker *maker, uint32_t node, const struct routine *routine)
{
	const struct ir_summary *summary = program_summary(maker->program, routine->module);
	const struct summary_block *blocks =
		&summary->blocks.items[routine->function->blocks.first];
	const struct block_flow *flows = estimates_flow(maker->estimates, node, 0);
	uint32_t first = maker->graph.blocks.count;
	// A switch may name one block many times.
	AUTO(memory_release) uint32_t *last_source = indices_new(routine->function->blocks.count);
	for (uint32_t i = 0; i < routine->function->blocks.count; i++) {
		float *row = gnn_graph_add_block(&maker->graph,
						 (struct gnn_block){node, flows[i].log_frequency});
		describe_block(&blocks[i], &flows[i], row);
		describe_calls(maker, routine->module, &blocks[i], row);
		row[BLOCK_FEATURE_ENTRY] = i == 0;
		SPAN_FOREACH(next, &summary->successors, blocks[i].successors) {
			bool is_back = flows[*next].position <= flows[i].position;
			if (last_source[*next] != i)
				gnn_graph_add_flow(
					&maker->graph,
					(struct gnn_flow){first + i, first + *next, is_back});
			last_source[*next] = i;
		}
	}
}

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

static void describe_routine(struct maker *maker, uint32_t node, const struct routine *routine,
			     float *row)
{
	const struct program *program = maker->program;
	const struct summary_function *function = routine->function;
	describe_body(
		&program_summary(program, routine->module)->blocks.items[function->blocks.first],
		estimates_flow(maker->estimates, node, 0), function->blocks.count, row);
	row[FUNCTION_FEATURE_ARGUMENTS] = log_count(function->argument_count);
	row[FUNCTION_FEATURE_RETURNS_VALUE] = (function->flags & FUNCTION_RETURNS_VALUE) != 0;
	row[FUNCTION_FEATURE_VARIADIC] = (function->flags & FUNCTION_VARIADIC) != 0;
	row[FUNCTION_FEATURE_INTERNAL] =
		(routine_symbol(program, routine)->flags & SYMBOL_INTERNAL) != 0;
	row[FUNCTION_FEATURE_MARKED_COLD] = (function->flags & FUNCTION_MARKED_COLD) != 0;
	row[FUNCTION_FEATURE_MARKED_INLINE] = (function->flags & FUNCTION_MARKED_INLINE) != 0;

	uint32_t hints =
		routine->row == NO_INDEX
			? 0
			: hints_of_name(maker, program->rows->functions.items[routine->row].name);
	for (int hint = 0; hint < NAME_HINT_COUNT; hint++)
		row[FUNCTION_FEATURE_NAME_HINTS + hint] = (float)(hints >> hint & 1);
}

static void describe_place(const struct call_node *node, const struct node_estimate *estimate,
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
		float *row = &maker->graph.function_features
				      .items[(size_t)timed.node * FUNCTION_FEATURE_COUNT];
		row[FUNCTION_FEATURE_RELATIVE_TIME] =
			fmaxf(timed.log_time - VEC_LAST(&times).log_time, MIN_RELATIVE_TIME);
		row[FUNCTION_FEATURE_TIME_RANK] = (float)(rank + 1) / (float)times.count;
	}
}

static uint32_t module_of(const struct maker *maker, uint32_t node)
{
	struct call_node described = maker->calls->nodes.items[node];
	return described.kind == NODE_ROUTINE
		       ? maker->program->routines.items[described.index].module
		       : NO_INDEX;
}

static void add_call(struct maker *maker, const struct call_edge *edge)
{
	const struct node_estimate *caller = &maker->estimates->nodes[edge->from];
	const struct node_estimate *callee = &maker->estimates->nodes[edge->to];
	const struct block_flow *flow = estimates_flow(maker->estimates, edge->from, edge->block);
	float *row = gnn_graph_add_call(
		&maker->graph,
		(struct gnn_call){caller->blocks.first + edge->block, edge->to, edge->log_weight});
	row[CALL_FEATURE_KINDS + edge->kind] = 1;
	row[CALL_FEATURE_WEIGHT] = edge->log_weight;
	row[CALL_FEATURE_FREQUENCY] = flow->log_frequency;
	row[CALL_FEATURE_DEPTH] = log_count(flow->depth);
	row[CALL_FEATURE_COLD] = flow->is_cold;
	row[CALL_FEATURE_SHARE] = expf(
		fminf(estimates_edge_log_calls(maker->estimates, edge) - callee->log_calls, 0));
	row[CALL_FEATURE_CLOSES_CYCLE] = callee->position <= caller->position;
	row[CALL_FEATURE_SAME_MODULE] = module_of(maker, edge->from) != NO_INDEX &&
					module_of(maker, edge->from) == module_of(maker, edge->to);
	if (edge->site) {
		row[CALL_FEATURE_CONSTANT_ARGUMENTS] = log_count(edge->site->constant_arguments);
		row[CALL_FEATURE_STRING_ARGUMENTS] = log_count(edge->site->string_arguments);
	}
}

struct gnn_graph features_make(const struct program *program, const struct call_graph *calls,
			       const struct estimates *estimates)
{
	struct maker maker = {
		.program = program,
		.calls = calls,
		.estimates = estimates,
		.graph.schema = {FEATURES_VERSION, BLOCK_FEATURE_COUNT, FUNCTION_FEATURE_COUNT,
				 CALL_FEATURE_COUNT},
	};
	for (uint32_t i = 0; i < calls->nodes.count; i++) {
		const struct call_node *node = &calls->nodes.items[i];
		float *row = gnn_graph_add_function(
			&maker.graph, (struct gnn_function){.is_hub = node->kind != NODE_ROUTINE});
		describe_place(node, &estimates->nodes[i], row);
		if (node->kind == NODE_ROUTINE) {
			describe_routine(&maker, i, &program->routines.items[node->index], row);
			add_blocks(&maker, i, &program->routines.items[node->index]);
		} else {
			gnn_graph_add_block(&maker.graph, (struct gnn_block){.function = i});
		}
	}
	rank_times(&maker);
	VEC_FOREACH(edge, &calls->edges)
		add_call(&maker, edge);
	string_table_release(&maker.words);
	vec_release(&maker.word_hints);
	return maker.graph;
}
