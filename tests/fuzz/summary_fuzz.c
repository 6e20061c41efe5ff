/// Parsing a module's summary, and all that is made of one up to the network's graph.
#include <assert.h>

#include "predict/attribution.h"
#include "predict/features.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/// A function that loops, takes its own address and calls through a pointer.
static void write_sample(struct buffer *out)
{
	// The source, the symbols "main" and "t", t's table, and main up to its blocks.
	const uint8_t head[] = {0, 2, 'm', 'a', 'i', 'n',	 0, 0, 0, 't', 0, SYMBOL_VARIABLE,
				0, 1, 1,   1,	0,   SLOT_FIELD, 0, 1, 0, 0,   1, 0,
				0, 0, 7,   0,	2};
	const uint8_t block_start[3 + OPERATION_COUNT] = {0, TEST_COUNTER_CONSTANT, 9};
	// Successors, calls, references and the line.
	const uint8_t block_end[] = {2, 1, 1, 1, 0, 7, SLOT_FIELD, 0, 0, 1, 1, SLOT_UNKNOWN,
				     0, 5, 0};
	buffer_append(out, head, sizeof(head));
	for (int block = 0; block < 2; block++) {
		buffer_append(out, block_start, sizeof(block_start));
		buffer_append(out, block_end, sizeof(block_end));
	}
}

/// Two copies of the module are joined, so that each definition has a duplicate.
static bool examine(struct cursor bytes)
{
	AUTO(inputs_release) struct inputs inputs = {0};
	for (int copy = 0; copy < 2; copy++) {
		struct source_module module = {
			.subject = "", .container = "", .binary = NO_INDEX, .has_summary = true};
		AUTO(error_release) struct error *err = ir_summary_parse(bytes, &module.summary);
		if (err)
			return false;
		VEC_PUSH(&inputs.modules, module);
	}
	AUTO(program_graph_release) struct program_graph *result = memory_new(1, sizeof(*result));
	result->rows = memory_new(1, sizeof(*result->rows));
	AUTO(program_release) struct program program;
	program_link(&inputs, result->rows, &program);
	AUTO(call_graph_release) struct call_graph calls = call_graph_build(&program);
	AUTO(estimates_release) struct estimates estimates = estimates_make(&program, &calls);
	features_make(&program, &calls, &estimates, result);
	attribute_nodes(&program, &calls, &estimates, result);
	assert(gnn_graph_is_valid(&result->graph));
	return true;
}

/// Random bytes are seldom a summary, so the input is also tried as a list of changes to one.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	examine(cursor_over(bytes, size));

	AUTO(buffer_release) struct buffer changed = {0};
	write_sample(&changed);
	for (size_t i = 0; i + 1 < size; i += 2)
		changed.bytes[bytes[i] % changed.size] = bytes[i + 1];
	bool parsed = examine(cursor_over(changed.bytes, changed.size));
	assert(parsed || size > 1);
	return 0;
}
