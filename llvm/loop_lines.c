#include "loop_lines.h"

#include <string.h>

#include "base/index_map.h"
#include "base/vec.h"
#include "origin.h"

#define LINE_METADATA "hotseat.line"

enum line_field {
	FIELD_FILE,
	FIELD_LINE,
	FIELD_COUNT,
};

static unsigned line_kind(LLVMContextRef context)
{
	return LLVMGetMDKindIDInContext(context, LINE_METADATA, strlen(LINE_METADATA));
}

static void attach_line(LLVMValueRef terminator)
{
	uint32_t line = LLVMGetDebugLocLine(terminator);
	if (line == 0)
		return;
	LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(terminator));
	AUTO(memory_release) char *file = origin_instruction_file(terminator);
	LLVMMetadataRef fields[FIELD_COUNT] = {
		[FIELD_FILE] = LLVMMDStringInContext2(context, file, strlen(file)),
		[FIELD_LINE] = LLVMValueAsMetadata(
			LLVMConstInt(LLVMInt32TypeInContext(context), line, false)),
	};
	LLVMSetMetadata(
		terminator, line_kind(context),
		LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, FIELD_COUNT)));
}

/// Each block of a loop lies between the two ends of some jump backwards, which is cheaper to see
/// than the loops themselves.
void loop_lines_attach(LLVMValueRef function)
{
	AUTO(index_map_release) struct index_map positions = {0};
	AUTO(vec_release) VEC(LLVMValueRef) terminators = {0};
	FOR_EACH_BLOCK(block, function) {
		index_map_put(&positions, pointer_key(block), terminators.count);
		VEC_PUSH(&terminators, LLVMGetBasicBlockTerminator(block));
	}
	uint32_t earliest_target = NO_INDEX;
	for (size_t position = terminators.count; position-- > 0;) {
		LLVMValueRef terminator = terminators.items[position];
		// The IR has not been verified yet.
		unsigned successor_count = terminator ? LLVMGetNumSuccessors(terminator) : 0;
		for (unsigned i = 0; i < successor_count; i++) {
			uint32_t target = index_map_get(
				&positions, pointer_key(LLVMGetSuccessor(terminator, i)));
			earliest_target = target < earliest_target ? target : earliest_target;
		}
		if (earliest_target <= position && successor_count > 1 &&
		    !LLVMIsAInvokeInst(terminator))
			attach_line(terminator);
	}
}

struct loop_line loop_lines_read(LLVMValueRef terminator)
{
	struct loop_line found = {0};
	if (!LLVMHasMetadata(terminator))
		return found;
	LLVMValueRef node =
		LLVMGetMetadata(terminator, line_kind(LLVMGetTypeContext(LLVMTypeOf(terminator))));
	if (!node || LLVMGetMDNodeNumOperands(node) != FIELD_COUNT)
		return found;
	LLVMValueRef fields[FIELD_COUNT];
	LLVMGetMDNodeOperands(node, fields);
	int64_t line;
	if (!fields[FIELD_FILE] || !LLVMIsAMDString(fields[FIELD_FILE]) || !fields[FIELD_LINE] ||
	    !value_small_constant(fields[FIELD_LINE], &line))
		return found;
	unsigned length;
	const char *file = LLVMGetMDString(fields[FIELD_FILE], &length);
	found.file = string_copy_prefix(file, length);
	found.line = (uint32_t)line;
	return found;
}
