#include "pointers.h"

#include <xxhash.h>

#include "base/text.h"
#include "wire/ir_summary.h"

enum {
	POINTER_BYTES = 8,
	/// Constants that nest more deeply are not searched.
	MAX_CONSTANT_DEPTH = 32,
};

struct search {
	LLVMTargetDataRef layout;
	LLVMValueRef receiver;
	bool in_virtual_table;
	taken_address_list *out;
};

static bool may_hold_addresses(LLVMValueRef variable)
{
	return LLVMIsDeclaration(variable) ||
	       (!LLVMIsNull(LLVMGetInitializer(variable)) &&
		type_holds_pointers(LLVMGlobalGetValueType(variable)));
}

/// The functions of a virtual table follow its offsets and its type information.
static int first_function_index(LLVMValueRef array)
{
	int count = LLVMGetNumOperands(array);
	for (int i = 0; i < count; i++)
		if (value_as_function(LLVMGetOperand(array, i)))
			return i;
	return count;
}

static void search_constant(const struct search *search, LLVMValueRef constant, uint64_t slot,
			    int depth)
{
	if (LLVMIsAGlobalValue(constant)) {
		if (!LLVMIsAGlobalVariable(constant) || may_hold_addresses(constant))
			VEC_PUSH(search->out,
				 (struct taken_address){constant, slot, search->receiver});
		return;
	}
	if (depth == MAX_CONSTANT_DEPTH || LLVMIsABlockAddress(constant))
		return;

	bool is_struct = LLVMIsAConstantStruct(constant);
	bool is_virtual = search->in_virtual_table && LLVMIsAConstantArray(constant);
	int first = is_virtual ? first_function_index(constant) : 0;
	for (int i = first; i < LLVMGetNumOperands(constant); i++) {
		if (is_struct)
			slot = SLOT_FIELD +
			       LLVMOffsetOfElement(search->layout, LLVMTypeOf(constant), i);
		if (is_virtual)
			slot = SLOT_FIELD + (uint64_t)(i - first) * POINTER_BYTES;
		search_constant(search, LLVMGetOperand(constant, i), slot, depth + 1);
	}
}

/// The slot at an address: its offset in the innermost structure. A first field has no address of
/// its own, so it cannot be told from a plain variable.
static uint64_t slot_at(LLVMTargetDataRef layout, LLVMValueRef address)
{
	if (!LLVMIsAGetElementPtrInst(address) &&
	    !(LLVMIsAConstantExpr(address) && LLVMGetConstOpcode(address) == LLVMGetElementPtr))
		return SLOT_FIELD;

	LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
	int count = LLVMGetNumOperands(address);
	int64_t index;
	uint64_t offset = 0;
	if (count == 2 && LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
	    value_small_constant(LLVMGetOperand(address, 1), &index) && index > 0)
		offset = (uint64_t)index * POINTER_BYTES;
	for (int i = 2; i < count; i++) {
		if (LLVMGetTypeKind(type) != LLVMStructTypeKind) {
			type = LLVMGetElementType(type);
		} else if (value_small_constant(LLVMGetOperand(address, i), &index)) {
			offset = LLVMOffsetOfElement(layout, type, (unsigned)index);
			type = LLVMStructGetTypeAtIndex(type, (unsigned)index);
		}
	}
	return SLOT_FIELD + offset;
}

void pointers_in_instruction(LLVMTargetDataRef layout, LLVMValueRef instruction,
			     taken_address_list *out)
{
	// Comparing an address gives nobody the means to call it.
	if (LLVMIsAICmpInst(instruction))
		return;

	bool is_call = value_is_call(instruction);
	int count =
		is_call ? (int)LLVMGetNumArgOperands(instruction) : LLVMGetNumOperands(instruction);
	for (int i = 0; i < count; i++) {
		LLVMValueRef operand = LLVMGetOperand(instruction, i);
		if (!LLVMIsAConstant(operand) || LLVMIsAConstantInt(operand))
			continue;
		struct search search = {.layout = layout, .out = out};
		uint64_t slot = SLOT_UNKNOWN;
		if (is_call) {
			slot = SLOT_ARGUMENT;
			search.receiver = LLVMIsAGlobalValue(LLVMGetCalledValue(instruction));
		} else if (i == 0 && LLVMIsAStoreInst(instruction)) {
			slot = slot_at(layout, LLVMGetOperand(instruction, 1));
		}
		search_constant(&search, operand, slot, 0);
	}
}

void pointers_in_variable(LLVMTargetDataRef layout, LLVMValueRef variable, taken_address_list *out)
{
	if (LLVMIsDeclaration(variable))
		return;
	struct search search = {
		.layout = layout,
		.in_virtual_table = text_starts_with(value_name(variable), "_ZTV") ||
				    text_starts_with(value_name(variable), "_ZTC"),
		.out = out,
	};
	search_constant(&search, LLVMGetInitializer(variable), SLOT_FIELD, 0);
}

uint64_t pointers_callee_slot(LLVMTargetDataRef layout, LLVMValueRef callee)
{
	callee = value_without_casts(callee);
	if (LLVMIsAArgument(callee))
		return SLOT_ARGUMENT;
	return LLVMIsALoadInst(callee) ? slot_at(layout, LLVMGetOperand(callee, 0)) : SLOT_UNKNOWN;
}

static uint64_t hash_type(LLVMTypeRef type, uint64_t seed)
{
	LLVMTypeKind kind = LLVMGetTypeKind(type);
	uint32_t shape[] = {kind, kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0};
	return XXH3_64bits_withSeed(shape, sizeof(shape), seed);
}

uint32_t pointers_type_hash(LLVMTypeRef function_type)
{
	unsigned count = LLVMCountParamTypes(function_type);
	AUTO(memory_release) LLVMTypeRef *parameters = memory_new(count, sizeof(*parameters));
	LLVMGetParamTypes(function_type, parameters);
	uint64_t hash = hash_type(LLVMGetReturnType(function_type), 0);
	for (unsigned i = 0; i < count; i++)
		hash = hash_type(parameters[i], hash);
	return (uint32_t)hash;
}
