#include "summarize.h"

#include <string.h>

#include "base/index_map.h"
#include "branch.h"
#include "loop_lines.h"
#include "operations.h"
#include "origin.h"
#include "pointers.h"

struct summarizer {
	LLVMTargetDataRef layout;
	unsigned cold_attribute;
	/// The tables and functions, which follow the symbols that they name.
	struct buffer body;
	VEC(LLVMValueRef) symbols;
	struct index_map symbol_indices;

	/// Of the function at hand.
	const char *file;
	struct index_map block_indices;
	/// Of the block at hand.
	VEC(LLVMValueRef) calls;
	taken_address_list addresses;
};

static uint32_t symbol_index(struct summarizer *summarizer, LLVMValueRef global)
{
	uint32_t index = index_map_get(&summarizer->symbol_indices, pointer_key(global));
	if (index == NO_INDEX) {
		index = (uint32_t)summarizer->symbols.count;
		index_map_put(&summarizer->symbol_indices, pointer_key(global), index);
		VEC_PUSH(&summarizer->symbols, global);
	}
	return index;
}

static uint64_t optional_symbol(struct summarizer *summarizer, LLVMValueRef global)
{
	return global ? symbol_index(summarizer, global) + 1 : 0;
}

static bool has_attribute(LLVMValueRef function, unsigned kind)
{
	return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind) != NULL;
}

static void write_addresses(struct summarizer *summarizer)
{
	struct buffer *out = &summarizer->body;
	buffer_varint(out, summarizer->addresses.count);
	VEC_FOREACH(address, &summarizer->addresses) {
		buffer_varint(out, symbol_index(summarizer, address->target));
		buffer_varint(out, (uint32_t)address->slot);
		buffer_varint(out, optional_symbol(summarizer, address->receiver));
	}
	summarizer->addresses.count = 0;
}

static bool is_text(LLVMValueRef value)
{
	LLVMValueRef contents = LLVMIsAGlobalVariable(value) ? LLVMGetInitializer(value) : NULL;
	return contents && LLVMIsGlobalConstant(value) && LLVMIsAConstantDataArray(contents) &&
	       LLVMIsConstantString(contents);
}

static bool is_complaint(LLVMValueRef text)
{
	static const char *const words[] = {
		"error",   "fail",  "cannot",  "can't", "could not", "unable", "invalid", "illegal",
		"unknown", "usage", "warning", "must ", "too ",	     " not ",  "bad ",	  "debug"};
	size_t length;
	const char *bytes = LLVMGetAsString(LLVMGetInitializer(text), &length);
	AUTO(memory_release) char *copy = string_copy_prefix(bytes, strnlen(bytes, length));
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (strcasestr(copy, words[i]))
			return true;
	return false;
}

static void write_call(struct summarizer *summarizer, LLVMValueRef call)
{
	struct buffer *out = &summarizer->body;
	LLVMValueRef callee = LLVMGetCalledValue(call);
	bool is_direct = LLVMIsAGlobalValue(callee);
	buffer_varint(out, optional_symbol(summarizer, is_direct ? callee : NULL));
	buffer_varint(out, is_direct ? 0 : pointers_type_hash(LLVMGetCalledFunctionType(call)));
	buffer_varint(out,
		      is_direct ? 0 : (uint32_t)pointers_callee_slot(summarizer->layout, callee));

	unsigned constants = 0;
	unsigned texts = 0;
	for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
		constants += LLVMIsAConstantInt(LLVMGetOperand(call, i)) != NULL;
		texts += is_text(LLVMGetOperand(call, i));
	}
	buffer_varint(out, constants);
	buffer_varint(out, texts);
}

static unsigned block_flags(const struct summarizer *summarizer, LLVMValueRef terminator)
{
	unsigned flags = 0;
	if (LLVMIsAReturnInst(terminator))
		flags |= BLOCK_RETURNS;
	else if (LLVMGetNumSuccessors(terminator) == 0)
		flags |= BLOCK_DEAD_END;
	VEC_FOREACH(call, &summarizer->calls) {
		LLVMValueRef callee = value_as_function(LLVMGetCalledValue(*call));
		if (callee && has_attribute(callee, summarizer->cold_attribute))
			flags |= BLOCK_CALLS_COLD;
		for (unsigned i = 0; i < LLVMGetNumArgOperands(*call); i++)
			if (is_text(LLVMGetOperand(*call, i)) &&
			    is_complaint(LLVMGetOperand(*call, i)))
				flags |= BLOCK_COMPLAINS;
	}
	return flags;
}

static void write_successors(struct summarizer *summarizer, LLVMValueRef terminator, bool reversed)
{
	unsigned count = LLVMGetNumSuccessors(terminator);
	buffer_varint(&summarizer->body, count);
	for (unsigned i = 0; i < count; i++) {
		LLVMBasicBlockRef next = LLVMGetSuccessor(terminator, reversed ? count - 1 - i : i);
		buffer_varint(&summarizer->body,
			      index_map_get(&summarizer->block_indices, pointer_key(next)));
	}
}

static void write_line(struct summarizer *summarizer, LLVMValueRef terminator)
{
	struct loop_line place = loop_lines_read(terminator);
	buffer_varint(&summarizer->body, place.line);
	if (place.line > 0)
		buffer_string(&summarizer->body,
			      strcmp(place.file, summarizer->file) == 0 ? "" : place.file);
	free(place.file);
}

static void write_block(struct summarizer *summarizer, LLVMBasicBlockRef block)
{
	uint32_t counts[OPERATION_COUNT] = {0};
	unsigned flags = 0;
	summarizer->calls.count = 0;
	FOR_EACH_INSTRUCTION(instruction, block) {
		if (operations_count(instruction, counts))
			VEC_PUSH(&summarizer->calls, instruction);
		else if (LLVMIsALandingPadInst(instruction))
			flags |= BLOCK_HANDLES_EXCEPTION;
		pointers_in_instruction(summarizer->layout, instruction, &summarizer->addresses);
	}

	struct buffer *out = &summarizer->body;
	LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
	struct branch branch = branch_describe(terminator);
	buffer_varint(out, flags | block_flags(summarizer, terminator));
	buffer_varint(out, branch.test);
	buffer_varint(out, branch.trips < UINT32_MAX ? branch.trips : UINT32_MAX);
	for (size_t i = 0; i < OPERATION_COUNT; i++)
		buffer_varint(out, counts[i]);
	write_successors(summarizer, terminator, branch.inverted);
	buffer_varint(out, summarizer->calls.count);
	VEC_FOREACH(call, &summarizer->calls)
		write_call(summarizer, *call);
	write_addresses(summarizer);
	write_line(summarizer, terminator);
}

static unsigned function_flags(const struct summarizer *summarizer, LLVMValueRef function)
{
	LLVMTypeRef type = LLVMGlobalGetValueType(function);
	unsigned flags = 0;
	if (has_attribute(function, summarizer->cold_attribute))
		flags |= FUNCTION_MARKED_COLD;
	if (has_attribute(function, attribute_kind("hot")))
		flags |= FUNCTION_MARKED_HOT;
	if (has_attribute(function, attribute_kind("inlinehint")))
		flags |= FUNCTION_MARKED_INLINE;
	if (LLVMIsFunctionVarArg(type))
		flags |= FUNCTION_VARIADIC;
	if (LLVMGetTypeKind(LLVMGetReturnType(type)) != LLVMVoidTypeKind)
		flags |= FUNCTION_RETURNS_VALUE;
	return flags;
}

static void write_function(struct summarizer *summarizer, LLVMValueRef function)
{
	struct buffer *out = &summarizer->body;
	AUTO(origin_release) struct origin origin = origin_read(function);
	buffer_varint(out, symbol_index(summarizer, function));
	summarizer->file = origin.file;
	buffer_string(out, origin.file);
	buffer_varint(out, origin.line);
	buffer_string(out, origin.symbol);
	buffer_varint(out, (uint32_t)origin.size_bytes);
	buffer_varint(out, function_flags(summarizer, function));
	buffer_varint(out, pointers_type_hash(LLVMGlobalGetValueType(function)));
	buffer_varint(out, LLVMCountParams(function));

	uint32_t block_count = 0;
	summarizer->block_indices = (struct index_map){0};
	FOR_EACH_BLOCK(block, function)
		index_map_put(&summarizer->block_indices, pointer_key(block), block_count++);
	buffer_varint(out, block_count);
	FOR_EACH_BLOCK(block, function)
		write_block(summarizer, block);
	index_map_release(&summarizer->block_indices);
}

static void write_tables(struct summarizer *summarizer, LLVMModuleRef module)
{
	AUTO(vec_release) VEC(LLVMValueRef) tables = {0};
	FOR_EACH_GLOBAL(variable, module)
		if (!LLVMIsDeclaration(variable) &&
		    type_holds_pointers(LLVMGlobalGetValueType(variable)))
			VEC_PUSH(&tables, variable);
	buffer_varint(&summarizer->body, tables.count);
	VEC_FOREACH(variable, &tables) {
		buffer_varint(&summarizer->body, symbol_index(summarizer, *variable));
		pointers_in_variable(summarizer->layout, *variable, &summarizer->addresses);
		write_addresses(summarizer);
	}
}

static void write_functions(struct summarizer *summarizer, LLVMModuleRef module)
{
	size_t count = 0;
	FOR_EACH_FUNCTION(function, module)
		count += !LLVMIsDeclaration(function);
	buffer_varint(&summarizer->body, count);
	FOR_EACH_FUNCTION(function, module)
		if (!LLVMIsDeclaration(function))
			write_function(summarizer, function);
}

static unsigned symbol_flags(LLVMValueRef global)
{
	unsigned flags = LLVMIsAGlobalVariable(global) ? SYMBOL_VARIABLE : 0;
	if (LLVMGetVisibility(global) != LLVMDefaultVisibility)
		flags |= SYMBOL_HIDDEN;
	// Each module has its own list of constructors, which the linker appends to the others.
	if (value_is_internal(global) || LLVMGetLinkage(global) == LLVMAppendingLinkage)
		return flags | SYMBOL_INTERNAL;
	return LLVMGetLinkage(global) == LLVMExternalLinkage ? flags : flags | SYMBOL_WEAK;
}

void summarize_module(LLVMModuleRef module, struct buffer *out)
{
	struct summarizer summarizer = {
		.layout = LLVMGetModuleDataLayout(module),
		.cold_attribute = attribute_kind("cold"),
	};
	write_tables(&summarizer, module);
	write_functions(&summarizer, module);
	FOR_EACH_ALIAS(alias, module) {
		optional_symbol(&summarizer, alias);
		optional_symbol(&summarizer, value_as_function(alias));
	}

	size_t length;
	buffer_string(out, LLVMGetSourceFileName(module, &length));
	buffer_varint(out, summarizer.symbols.count);
	for (size_t i = 0; i < summarizer.symbols.count; i++) {
		LLVMValueRef global = summarizer.symbols.items[i];
		buffer_string(out, value_name(global));
		buffer_varint(out, symbol_flags(global));
		LLVMValueRef aliasee =
			LLVMIsAGlobalAlias(global) ? value_as_function(global) : NULL;
		buffer_varint(out, optional_symbol(&summarizer, aliasee));
	}
	buffer_append(out, summarizer.body.bytes, summarizer.body.size);

	buffer_release(&summarizer.body);
	vec_release(&summarizer.symbols);
	index_map_release(&summarizer.symbol_indices);
	vec_release(&summarizer.calls);
	vec_release(&summarizer.addresses);
}
