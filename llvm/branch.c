#include "branch.h"

#include <math.h>

enum {
	/// How far to look into a condition made of several tests, or a bound made of several
	/// terms.
	MAX_DEPTH = 3,
	/// A phi with more inputs is a join, not a counter.
	MAX_COUNTER_INPUTS = 8,
	/// LLVMGetMetadata()'s fixed number for !prof.
	PROFILE_METADATA = 2,
	/// A way is expected if its weight is this many times the other's.
	EXPECTED_RATIO = 8,
};

#define MAX_TRIPS 1e12

struct counter {
	LLVMValueRef start;
	/// 0 if it is not a constant.
	int64_t step;
};

static bool is_step(LLVMValueRef value)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
	return (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMGetElementPtr) &&
	       LLVMGetNumOperands(value) == 2;
}

/// Recognises a phi that is fed by itself plus a step, or that sum.
static bool read_counter(LLVMValueRef value, struct counter *out)
{
	value = value_without_casts(value);
	LLVMValueRef phi = is_step(value) ? LLVMGetOperand(value, 0) : value;
	if (!LLVMIsAPHINode(phi) || LLVMCountIncoming(phi) > MAX_COUNTER_INPUTS)
		return false;

	struct counter counter = {0};
	bool steps = false;
	for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
		LLVMValueRef input = LLVMGetIncomingValue(phi, i);
		if (is_step(input) && LLVMGetOperand(input, 0) == phi) {
			steps = true;
			value_small_constant(LLVMGetOperand(input, 1), &counter.step);
		} else {
			counter.start = input;
		}
	}
	*out = counter;
	return steps && counter.start;
}

/// Fortran passes its arguments by address, so a load from one counts as well.
static bool comes_from_argument(LLVMValueRef value, int depth)
{
	value = value_without_casts(value);
	if (LLVMIsAArgument(value))
		return true;
	if (LLVMIsALoadInst(value))
		return LLVMIsAArgument(LLVMGetOperand(value, 0));
	return depth < MAX_DEPTH && LLVMIsABinaryOperator(value) &&
	       (comes_from_argument(LLVMGetOperand(value, 0), depth + 1) ||
		comes_from_argument(LLVMGetOperand(value, 1), depth + 1));
}

static struct branch describe_counter(struct counter counter, LLVMValueRef bound)
{
	int64_t first;
	int64_t last;
	if (counter.step != 0 && value_small_constant(counter.start, &first) &&
	    value_small_constant(bound, &last)) {
		double trips = fabs(((double)last - (double)first) / (double)counter.step);
		return (struct branch){.test = TEST_COUNTER_CONSTANT,
				       .trips = (uint64_t)fmax(1, fmin(ceil(trips), MAX_TRIPS))};
	}
	bool by_argument = comes_from_argument(bound, 0) || comes_from_argument(counter.start, 0);
	return (struct branch){.test = by_argument ? TEST_COUNTER_ARGUMENT : TEST_COUNTER_OTHER};
}

static bool is_global_load(LLVMValueRef value)
{
	value = value_without_casts(value);
	if (!LLVMIsALoadInst(value))
		return false;
	// A constant address is a global variable, or a field of one.
	return LLVMIsAConstant(LLVMGetOperand(value, 0));
}

static struct branch describe_integer_test(LLVMValueRef compare)
{
	LLVMValueRef left = LLVMGetOperand(compare, 0);
	LLVMValueRef right = LLVMGetOperand(compare, 1);
	struct counter counter;
	if (read_counter(left, &counter))
		return describe_counter(counter, right);
	if (read_counter(right, &counter))
		return describe_counter(counter, left);

	LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
	bool with_zero = LLVMIsNull(right);
	if (predicate == LLVMIntEQ || predicate == LLVMIntNE) {
		bool equal = predicate == LLVMIntEQ;
		if (value_has_type(left, LLVMPointerTypeKind))
			return (struct branch){.test = TEST_POINTERS_EQUAL, .inverted = !equal};
		if (with_zero && is_global_load(left))
			return (struct branch){.test = TEST_GLOBAL_SET, .inverted = equal};
		return (struct branch){.test = TEST_INTEGERS_EQUAL, .inverted = !equal};
	}
	if (with_zero && (predicate == LLVMIntSLT || predicate == LLVMIntSLE))
		return (struct branch){.test = TEST_NEGATIVE};
	if (with_zero && (predicate == LLVMIntSGT || predicate == LLVMIntSGE))
		return (struct branch){.test = TEST_NEGATIVE, .inverted = true};
	return (struct branch){.test = TEST_OTHER};
}

static struct branch describe_float_test(LLVMValueRef compare)
{
	switch (LLVMGetFCmpPredicate(compare)) {
	case LLVMRealOEQ:
	case LLVMRealUEQ:
	case LLVMRealUNO:
		return (struct branch){.test = TEST_FLOATS_EQUAL};
	case LLVMRealONE:
	case LLVMRealUNE:
	case LLVMRealORD:
		return (struct branch){.test = TEST_FLOATS_EQUAL, .inverted = true};
	default:
		return (struct branch){.test = TEST_FLOAT_ORDER};
	}
}

static bool tests_counter(struct branch branch)
{
	return branch.test >= TEST_COUNTER_CONSTANT && branch.test <= TEST_COUNTER_OTHER;
}

static struct branch describe_condition(LLVMValueRef condition, int depth)
{
	if (LLVMIsAICmpInst(condition))
		return describe_integer_test(condition);
	if (LLVMIsAFCmpInst(condition))
		return describe_float_test(condition);
	if (is_global_load(condition))
		return (struct branch){.test = TEST_GLOBAL_SET};

	// Of the tests that `&&` and `||` join, a counter says the most.
	bool is_compound = LLVMIsABinaryOperator(condition) || LLVMIsASelectInst(condition);
	for (int i = 0; is_compound && depth < MAX_DEPTH && i < LLVMGetNumOperands(condition);
	     i++) {
		struct branch part = describe_condition(LLVMGetOperand(condition, i), depth + 1);
		if (tests_counter(part))
			return part;
	}
	return (struct branch){.test = TEST_OTHER};
}

/// The weights are the last two operands of !{"branch_weights", "expected", A, B}.
static bool read_expectation(LLVMValueRef terminator, struct branch *out)
{
	LLVMValueRef operands[4];
	LLVMValueRef node = LLVMGetMetadata(terminator, PROFILE_METADATA);
	unsigned count = node ? LLVMGetMDNodeNumOperands(node) : 0;
	if (count < 3 || count > ARRAY_LENGTH(operands))
		return false;
	LLVMGetMDNodeOperands(node, operands);
	int64_t first;
	int64_t second;
	if (!value_small_constant(operands[count - 2], &first) ||
	    !value_small_constant(operands[count - 1], &second))
		return false;
	*out = (struct branch){.test = TEST_EXPECTED, .inverted = second > first};
	return first / EXPECTED_RATIO > second || second / EXPECTED_RATIO > first;
}

struct branch branch_describe(LLVMValueRef terminator)
{
	if (LLVMIsASwitchInst(terminator) || LLVMIsAIndirectBrInst(terminator))
		return (struct branch){.test = TEST_MANY_WAYS};
	if (!LLVMIsABranchInst(terminator) || !LLVMIsConditional(terminator))
		return (struct branch){.test = TEST_NONE};

	struct branch branch = describe_condition(LLVMGetCondition(terminator), 0);
	struct branch expected;
	return !tests_counter(branch) && read_expectation(terminator, &expected) ? expected
										 : branch;
}
