#include "predict/summary.h"

/// Reading stops at the first fault: from then on every number is 0 and every string is empty.
struct reader {
	struct cursor in;
	bool failed;
	struct ir_summary *summary;
};

/// Reads a number that must be below `limit`.
static uint32_t read_below(struct reader *reader, uint64_t limit)
{
	uint64_t value = 0;
	if (reader->failed || !cursor_varint(&reader->in, &value) || value >= limit ||
	    value > UINT32_MAX) {
		reader->failed = true;
		return 0;
	}
	return (uint32_t)value;
}

static uint32_t read_number(struct reader *reader)
{
	return read_below(reader, UINT64_MAX);
}

/// Every item takes at least a byte.
static uint32_t read_count(struct reader *reader)
{
	return read_below(reader, cursor_left(&reader->in));
}

static const char *read_string(struct reader *reader)
{
	const char *text = "";
	if (!reader->failed && !cursor_string(&reader->in, &text))
		reader->failed = true;
	return text;
}

static uint32_t read_symbol(struct reader *reader)
{
	return read_below(reader, reader->summary->symbols.count);
}

static uint32_t read_optional(struct reader *reader, size_t count)
{
	uint32_t stored = read_below(reader, count + 1);
	return stored == 0 ? NO_INDEX : stored - 1;
}

static void read_symbols(struct reader *reader)
{
	uint32_t count = read_count(reader);
	for (uint32_t i = 0; i < count && !reader->failed; i++) {
		struct summary_symbol symbol = {.name = read_string(reader)};
		symbol.flags = read_number(reader);
		symbol.aliasee = read_optional(reader, count);
		VEC_PUSH(&reader->summary->symbols, symbol);
	}
}

static struct span read_references(struct reader *reader)
{
	struct ir_summary *summary = reader->summary;
	struct span span = {summary->references.count, read_count(reader)};
	for (uint32_t i = 0; i < span.count && !reader->failed; i++) {
		struct summary_reference reference = {.symbol = read_symbol(reader)};
		reference.slot = read_number(reader);
		reference.receiver = read_optional(reader, summary->symbols.count);
		VEC_PUSH(&summary->references, reference);
	}
	return span;
}

static struct span read_calls(struct reader *reader)
{
	struct ir_summary *summary = reader->summary;
	struct span span = {summary->calls.count, read_count(reader)};
	for (uint32_t i = 0; i < span.count && !reader->failed; i++) {
		struct summary_call call = {.callee =
						    read_optional(reader, summary->symbols.count)};
		call.type = read_number(reader);
		call.slot = read_number(reader);
		call.constant_arguments = read_number(reader);
		call.string_arguments = read_number(reader);
		VEC_PUSH(&summary->calls, call);
	}
	return span;
}

static void read_block(struct reader *reader, uint32_t block_count)
{
	struct ir_summary *summary = reader->summary;
	struct summary_block block = {.flags = read_number(reader)};
	block.test = read_below(reader, TEST_COUNT);
	block.trips = read_number(reader);
	for (size_t i = 0; i < OPERATION_COUNT; i++)
		block.operations[i] = read_number(reader);
	block.successors = (struct span){summary->successors.count, read_count(reader)};
	for (uint32_t i = 0; i < block.successors.count && !reader->failed; i++)
		VEC_PUSH(&summary->successors, read_below(reader, block_count));
	block.calls = read_calls(reader);
	block.references = read_references(reader);
	block.line = read_number(reader);
	block.file = block.line > 0 ? read_string(reader) : "";
	VEC_PUSH(&summary->blocks, block);
}

static void read_function(struct reader *reader)
{
	struct ir_summary *summary = reader->summary;
	struct summary_function function = {.symbol = read_symbol(reader)};
	function.file = read_string(reader);
	function.line = read_number(reader);
	function.object_symbol = read_string(reader);
	function.object_bytes = read_number(reader);
	function.flags = read_number(reader);
	function.type = read_number(reader);
	function.argument_count = read_number(reader);
	function.blocks = (struct span){summary->blocks.count, read_count(reader)};
	reader->failed |= function.blocks.count == 0;
	for (uint32_t i = 0; i < function.blocks.count && !reader->failed; i++)
		read_block(reader, function.blocks.count);
	summary->is_mirrored |= *function.object_symbol != '\0';
	VEC_PUSH(&summary->functions, function);
}

struct error *ir_summary_parse(struct cursor bytes, struct ir_summary *out)
{
	if (bytes.size > UINT32_MAX)
		return error_new("the module's summary is larger than 4 GB");

	AUTO(ir_summary_release) struct ir_summary summary = {0};
	buffer_append(&summary.bytes, bytes.bytes, bytes.size);
	struct reader reader = {
		.in = cursor_over(summary.bytes.bytes, summary.bytes.size),
		.summary = &summary,
	};
	summary.source = read_string(&reader);
	read_symbols(&reader);
	for (uint32_t left = read_count(&reader); left > 0 && !reader.failed; left--) {
		struct summary_table table = {.symbol = read_symbol(&reader)};
		table.references = read_references(&reader);
		VEC_PUSH(&summary.tables, table);
	}
	for (uint32_t left = read_count(&reader); left > 0 && !reader.failed; left--)
		read_function(&reader);
	if (reader.failed || cursor_left(&reader.in) > 0)
		return error_new("the module's summary is damaged at byte %zu",
				 cursor_offset(&reader.in));

	*out = summary;
	summary = (struct ir_summary){0};
	return NULL;
}

void ir_summary_release(struct ir_summary *summary)
{
	vec_release(&summary->symbols);
	vec_release(&summary->tables);
	vec_release(&summary->functions);
	vec_release(&summary->blocks);
	vec_release(&summary->successors);
	vec_release(&summary->calls);
	vec_release(&summary->references);
	buffer_release(&summary->bytes);
}

uint64_t summary_block_size(const struct summary_block *block)
{
	uint64_t size = 1;
	for (size_t i = 0; i < OPERATION_FIRST_TRAIT; i++)
		size += block->operations[i];
	return size;
}
