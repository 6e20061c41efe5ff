#include "cells.h"

#include <string.h>
#include <xxhash.h>

#include "base/text.h"
#include "wire/ir_summary.h"

enum {
	/// How far to look into an expression.
	MAX_DEPTH = 4,
	/// A function's cells: its result, then each argument's value and what that points to.
	PART_RESULT = 0,
	PART_FIRST_ARGUMENT,
	PARTS_PER_ARGUMENT = 2,
};

struct value {
	enum value_source source;
	/// A cell, or the bits of a constant.
	uint32_t number;
};

static const struct value COMPUTED = {SOURCE_COMPUTED, 0};

static struct value constant_value(int64_t number)
{
	int64_t bounded = number < INT32_MIN ? INT32_MIN : number > INT32_MAX ? INT32_MAX : number;
	return (struct value){SOURCE_CONSTANT, (uint32_t)bounded};
}

static uint32_t hash_name(const char *name, uint64_t seed)
{
	return (uint32_t)XXH3_64bits_withSeed(name, strlen(name), seed);
}

static uint32_t part_of_global(const struct cells *cells, LLVMValueRef global, uint64_t part)
{
	return hash_name(value_name(global),
			 part + (value_is_internal(global) ? cells->module_seed : 0));
}

static struct value argument_cell(const struct cells *cells, LLVMValueRef function, unsigned index,
				  bool is_pointee)
{
	uint64_t part = PART_FIRST_ARGUMENT + (uint64_t)PARTS_PER_ARGUMENT * index + is_pointee;
	return (struct value){SOURCE_ARGUMENT, part_of_global(cells, function, part)};
}

static struct value own_argument_cell(const struct cells *cells, LLVMValueRef argument,
				      bool is_pointee)
{
	unsigned index = 0;
	for (LLVMValueRef earlier = argument; (earlier = LLVMGetPreviousParam(earlier));)
		index++;
	return argument_cell(cells, LLVMGetParamParent(argument), index, is_pointee);
}

static struct value local_cell(struct cells *cells, LLVMValueRef instruction)
{
	uint32_t number = index_map_get(&cells->local_numbers, pointer_key(instruction));
	if (number == NO_INDEX) {
		number = (uint32_t)cells->local_numbers.count;
		index_map_put(&cells->local_numbers, pointer_key(instruction), number);
		VEC_PUSH(&cells->pending, instruction);
	}
	return (struct value){SOURCE_LOCAL, hash_name("", cells->module_seed + number)};
}

/// All the objects of a structure type share a cell for each field.
static struct value field_cell(LLVMTypeRef structure, uint64_t field)
{
	const char *name = LLVMGetStructName(structure);
	return name ? (struct value){SOURCE_FIELD, hash_name(name, field)}
		    : (struct value){SOURCE_ELEMENT, 0};
}

static struct value cell_at_offset(const struct cells *cells, LLVMValueRef address)
{
	LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
	LLVMValueRef base = LLVMGetOperand(address, 0);
	struct value cell = {SOURCE_ELEMENT, 0};
	int count = LLVMGetNumOperands(address);
	int64_t index;
	// As with a member of a Fortran COMMON block.
	if (count == 2 && LLVMIsAGlobalVariable(base) &&
	    value_small_constant(LLVMGetOperand(address, 1), &index))
		return (struct value){
			SOURCE_GLOBAL,
			part_of_global(cells, base,
				       (uint64_t)index * LLVMABISizeOfType(cells->layout, type))};
	for (int i = 2; i < count; i++) {
		if (LLVMGetTypeKind(type) != LLVMStructTypeKind) {
			cell = (struct value){SOURCE_ELEMENT, 0};
			type = LLVMGetElementType(type);
		} else if (value_small_constant(LLVMGetOperand(address, i), &index)) {
			cell = field_cell(type, (uint64_t)index);
			type = LLVMStructGetTypeAtIndex(type, (unsigned)index);
		}
	}
	return cell;
}

/// What is kept at an address.
static struct value cell_at(struct cells *cells, LLVMValueRef address)
{
	if (LLVMIsAGlobalVariable(address))
		return (struct value){SOURCE_GLOBAL, part_of_global(cells, address, 0)};
	if (LLVMIsAArgument(address))
		return own_argument_cell(cells, address, true);
	if (LLVMIsAAllocaInst(address))
		return local_cell(cells, address);
	return value_is_offset(address) ? cell_at_offset(cells, address)
					: (struct value){SOURCE_ELEMENT, 0};
}

static struct value value_of(struct cells *cells, LLVMValueRef value)
{
	value = value_without_casts(value);
	int64_t number;
	if (value_small_constant(value, &number))
		return constant_value(LLVMGetIntTypeWidth(LLVMTypeOf(value)) == 1 ? number != 0
										  : number);
	if (LLVMIsAConstant(value) || LLVMIsAAllocaInst(value))
		return constant_value(!LLVMIsNull(value) && !LLVMIsUndef(value));
	if (LLVMIsAArgument(value))
		return own_argument_cell(cells, value, false);
	if (LLVMIsALoadInst(value))
		return cell_at(cells, LLVMGetOperand(value, 0));
	if (LLVMIsAPHINode(value) || LLVMIsASelectInst(value))
		return local_cell(cells, value);
	if (!value_is_call(value))
		return COMPUTED;
	LLVMValueRef callee = LLVMIsAGlobalValue(LLVMGetCalledValue(value));
	return callee ? (struct value){SOURCE_RESULT, part_of_global(cells, callee, PART_RESULT)}
		      : COMPUTED;
}

static void write_value(struct value value, struct buffer *out)
{
	buffer_varint(out, value.source);
	if (value.source >= SOURCE_CONSTANT)
		buffer_varint(out, value.number);
}

struct condition {
	enum relation relation;
	bool is_negated;
	struct value value;
	uint32_t constant;
};

static struct condition compare_with_constant(struct cells *cells, LLVMValueRef left,
					      LLVMIntPredicate predicate, int32_t constant,
					      int depth);

/// Of the tests that `&&` and `||` join, takes the first.
static struct condition read_condition(struct cells *cells, LLVMValueRef test, int depth)
{
	test = value_without_casts(test);
	bool is_logical = value_has_type(test, LLVMIntegerTypeKind) &&
			  LLVMGetIntTypeWidth(LLVMTypeOf(test)) == 1 &&
			  (LLVMIsABinaryOperator(test) || LLVMIsASelectInst(test));
	if (is_logical && depth < MAX_DEPTH) {
		struct condition part = read_condition(cells, LLVMGetOperand(test, 0), depth + 1);
		part.is_negated ^= LLVMGetInstructionOpcode(test) == LLVMXor;
		return part;
	}
	if (!LLVMIsAICmpInst(test))
		return (struct condition){RELATION_EQUAL, true, value_of(cells, test), 0};
	struct value right = value_of(cells, LLVMGetOperand(test, 1));
	if (right.source != SOURCE_CONSTANT)
		return (struct condition){.value = value_of(cells, LLVMGetOperand(test, 0))};
	return compare_with_constant(cells, value_without_casts(LLVMGetOperand(test, 0)),
				     LLVMGetICmpPredicate(test), (int32_t)right.number, depth);
}

static struct condition compare_with_constant(struct cells *cells, LLVMValueRef left,
					      LLVMIntPredicate predicate, int32_t constant,
					      int depth)
{
	if (predicate != LLVMIntEQ && predicate != LLVMIntNE) {
		bool is_above = predicate == LLVMIntSGT || predicate == LLVMIntUGT;
		bool is_at_most = predicate == LLVMIntSLE || predicate == LLVMIntULE;
		bool is_at_least = predicate == LLVMIntSGE || predicate == LLVMIntUGE;
		return (struct condition){
			RELATION_LESS, is_above || is_at_least, value_of(cells, left),
			constant_value((int64_t)constant + (is_above || is_at_most)).number};
	}
	bool is_equal = predicate == LLVMIntEQ;
	int64_t mask;
	if (constant == 0 && LLVMIsAICmpInst(left) && depth < MAX_DEPTH) {
		struct condition inner = read_condition(cells, left, depth + 1);
		inner.is_negated ^= is_equal;
		return inner;
	}
	if (constant == 0 && LLVMGetInstructionOpcode(left) == LLVMAnd &&
	    value_small_constant(LLVMGetOperand(left, 1), &mask))
		return (struct condition){RELATION_HAS_BITS, is_equal,
					  value_of(cells, LLVMGetOperand(left, 0)), (uint32_t)mask};
	return (struct condition){RELATION_EQUAL, !is_equal, value_of(cells, left),
				  (uint32_t)constant};
}

/// The variable that a loop's extent, such as `n - 1`, mostly depends on.
static struct value leading_value(struct cells *cells, LLVMValueRef value)
{
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		value = value_without_casts(value);
		if (!LLVMIsABinaryOperator(value))
			break;
		value = LLVMGetOperand(value, LLVMIsAConstant(LLVMGetOperand(value, 0)) != NULL);
	}
	return value_of(cells, value);
}

static void write_cases(LLVMValueRef terminator, struct buffer *out)
{
	unsigned count = LLVMGetNumSuccessors(terminator);
	for (unsigned i = 1; i < count; i++) {
		int64_t number = 0;
		value_small_constant(LLVMGetOperand(terminator, 2 * i), &number);
		buffer_varint(out, constant_value(number).number);
	}
}

void cells_write_condition(struct cells *cells, LLVMValueRef terminator, struct branch branch,
			   struct buffer *out)
{
	struct condition condition = {0};
	if (LLVMIsASwitchInst(terminator))
		condition = (struct condition){
			RELATION_CASES, .value = value_of(cells, LLVMGetOperand(terminator, 0))};
	else if (branch.extent)
		condition = (struct condition){RELATION_COUNTS_TO,
					       .value = leading_value(cells, branch.extent)};
	else if (LLVMIsABranchInst(terminator) && LLVMIsConditional(terminator))
		condition = read_condition(cells, LLVMGetCondition(terminator), 0);

	buffer_varint(out, condition.relation);
	buffer_varint(out, condition.is_negated != branch.inverted);
	write_value(condition.value, out);
	buffer_varint(out, condition.constant);
	if (condition.relation == RELATION_CASES)
		write_cases(terminator, out);
}

static void assign(struct cells *cells, uint32_t block, struct value cell, struct value value)
{
	if (cell.source <= SOURCE_CONSTANT)
		return;
	buffer_varint(&cells->assignments, block);
	write_value(cell, &cells->assignments);
	write_value(value, &cells->assignments);
	cells->assignment_count++;
}

static bool is_followed(LLVMValueRef value)
{
	return value_has_type(value, LLVMIntegerTypeKind) ||
	       value_has_type(value, LLVMPointerTypeKind);
}

/// As scanf() and Fortran's READ do.
static bool fills_arguments(LLVMValueRef callee)
{
	return strstr(value_name(callee), "scanf") ||
	       text_starts_with(value_name(callee), "_FortranAioInput") ||
	       text_starts_with(value_name(callee), "_ZNSirs");
}

static void assign_arguments(struct cells *cells, uint32_t block, LLVMValueRef call)
{
	LLVMValueRef callee = LLVMIsAGlobalValue(LLVMGetCalledValue(call));
	if (!callee || (LLVMIsAFunction(callee) && LLVMGetIntrinsicID(callee) != 0))
		return;
	bool fills = fills_arguments(callee);
	for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
		LLVMValueRef argument = LLVMGetOperand(call, i);
		if (is_followed(argument))
			assign(cells, block, argument_cell(cells, callee, i, false),
			       value_of(cells, argument));
		if (!value_has_type(argument, LLVMPointerTypeKind))
			continue;
		struct value pointee = cell_at(cells, argument);
		if (fills)
			assign(cells, block, pointee, COMPUTED);
		else
			assign(cells, block, argument_cell(cells, callee, i, true), pointee);
	}
}

static void assign_in_instruction(struct cells *cells, LLVMValueRef function, uint32_t block,
				  LLVMValueRef instruction)
{
	if (value_is_call(instruction)) {
		assign_arguments(cells, block, instruction);
		return;
	}
	bool is_store = LLVMIsAStoreInst(instruction);
	if ((!is_store && !LLVMIsAReturnInst(instruction)) ||
	    LLVMGetNumOperands(instruction) == 0 || !is_followed(LLVMGetOperand(instruction, 0)))
		return;
	struct value cell = is_store ? cell_at(cells, LLVMGetOperand(instruction, 1))
				     : (struct value){SOURCE_RESULT,
						      part_of_global(cells, function, PART_RESULT)};
	if (cell.source > SOURCE_CONSTANT)
		assign(cells, block, cell, value_of(cells, LLVMGetOperand(instruction, 0)));
}

static void assign_inputs(struct cells *cells, LLVMValueRef local,
			  const struct index_map *block_indices)
{
	struct value cell = local_cell(cells, local);
	for (unsigned i = 0; LLVMIsAPHINode(local) && i < LLVMCountIncoming(local); i++)
		assign(cells,
		       index_map_get(block_indices, pointer_key(LLVMGetIncomingBlock(local, i))),
		       cell, value_of(cells, LLVMGetIncomingValue(local, i)));
	for (unsigned i = 1; LLVMIsASelectInst(local) && i <= 2; i++)
		assign(cells,
		       index_map_get(block_indices, pointer_key(LLVMGetInstructionParent(local))),
		       cell, value_of(cells, LLVMGetOperand(local, i)));
}

static void write_assignments(struct cells *cells, struct buffer *out)
{
	buffer_varint(out, cells->assignment_count);
	buffer_append(out, cells->assignments.bytes, cells->assignments.size);
	cells->assignments.size = 0;
	cells->assignment_count = 0;
}

void cells_write_function(struct cells *cells, LLVMValueRef function,
			  const struct index_map *block_indices, struct buffer *out)
{
	uint32_t index = 0;
	FOR_EACH_BLOCK(block, function) {
		FOR_EACH_INSTRUCTION(instruction, block)
			assign_in_instruction(cells, function, index, instruction);
		index++;
	}
	while (cells->pending.count > 0)
		assign_inputs(cells, cells->pending.items[--cells->pending.count], block_indices);
	write_assignments(cells, out);
}

void cells_write_variables(struct cells *cells, LLVMModuleRef module, struct buffer *out)
{
	FOR_EACH_GLOBAL(variable, module) {
		LLVMValueRef contents = LLVMGetInitializer(variable);
		if (!contents || LLVMIsNull(contents))
			continue;
		assign(cells, 0, cell_at(cells, variable),
		       is_followed(contents) ? value_of(cells, contents) : COMPUTED);
		for (int i = 0; LLVMIsAConstantStruct(contents) && i < LLVMGetNumOperands(contents);
		     i++)
			if (is_followed(LLVMGetOperand(contents, i)))
				assign(cells, 0, field_cell(LLVMTypeOf(contents), i),
				       value_of(cells, LLVMGetOperand(contents, i)));
	}
	write_assignments(cells, out);
}

void cells_release(struct cells *cells)
{
	index_map_release(&cells->local_numbers);
	vec_release(&cells->pending);
	buffer_release(&cells->assignments);
}
