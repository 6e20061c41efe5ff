#include "operations.h"

#include "base/text.h"

enum {
	/// Compilers turn a copy of at most this size into loads and stores.
	SMALL_COPY_BYTES = 128,
	NARROW_BITS = 16,
};

/// By the start of the name after "llvm.". OPERATION_CALL marks those that end up in a library.
static const struct {
	const char *prefix;
	enum operation operation;
} intrinsics[] = {
	{"fmuladd", OPERATION_FLOAT},	  {"fma.", OPERATION_FLOAT},
	{"fabs", OPERATION_FLOAT},	  {"mem", OPERATION_CALL},
	{"sqrt", OPERATION_FLOAT_DIVIDE}, {"sin", OPERATION_CALL},
	{"cos", OPERATION_CALL},	  {"tan", OPERATION_CALL},
	{"exp.", OPERATION_CALL},	  {"exp2", OPERATION_CALL},
	{"exp10", OPERATION_CALL},	  {"log", OPERATION_CALL},
	{"pow", OPERATION_CALL},	  {"floor", OPERATION_FLOAT},
	{"ceil", OPERATION_FLOAT},	  {"round", OPERATION_FLOAT},
	{"trunc", OPERATION_FLOAT},	  {"copysign", OPERATION_FLOAT},
	{"minnum", OPERATION_FLOAT},	  {"maxnum", OPERATION_FLOAT},
	{"ct", OPERATION_BITS},		  {"bswap", OPERATION_BITS},
	{"fsh", OPERATION_BITS},	  {"x86.", OPERATION_BITS},
	{"abs", OPERATION_ADD},		  {"smax", OPERATION_COMPARE},
	{"smin", OPERATION_COMPARE},	  {"umax", OPERATION_COMPARE},
	{"umin", OPERATION_COMPARE},
};

/// Returns OPERATION_COUNT for what makes no code.
static enum operation call_operation(LLVMValueRef call)
{
	LLVMValueRef callee = LLVMGetCalledValue(call);
	if (LLVMIsAInlineAsm(callee))
		return OPERATION_BITS;
	if (!LLVMIsAFunction(callee) || LLVMGetIntrinsicID(callee) == 0)
		return OPERATION_CALL;

	int64_t size_bytes;
	if (LLVMIsAMemIntrinsic(call) &&
	    value_small_constant(LLVMGetOperand(call, 2), &size_bytes) &&
	    size_bytes <= SMALL_COPY_BYTES)
		return OPERATION_STORE;
	for (size_t i = 0; i < ARRAY_LENGTH(intrinsics); i++)
		if (text_starts_with(value_name(callee) + strlen("llvm."), intrinsics[i].prefix))
			return intrinsics[i].operation;
	return OPERATION_COUNT;
}

static bool has_variable_index(LLVMValueRef address)
{
	for (int i = 1; i < LLVMGetNumOperands(address); i++)
		if (!LLVMIsAConstant(LLVMGetOperand(address, i)))
			return true;
	return false;
}

static enum operation operation_of(LLVMValueRef instruction)
{
	switch (LLVMGetInstructionOpcode(instruction)) {
	case LLVMAdd:
	case LLVMSub:
		return OPERATION_ADD;
	case LLVMMul:
		return OPERATION_MULTIPLY;
	case LLVMUDiv:
	case LLVMSDiv:
	case LLVMURem:
	case LLVMSRem:
		return LLVMIsAConstant(LLVMGetOperand(instruction, 1)) ? OPERATION_MULTIPLY
								       : OPERATION_DIVIDE;
	case LLVMShl:
	case LLVMLShr:
	case LLVMAShr:
	case LLVMAnd:
	case LLVMOr:
	case LLVMXor:
	case LLVMShuffleVector:
		return OPERATION_BITS;
	case LLVMFNeg:
	case LLVMFAdd:
	case LLVMFSub:
	case LLVMFMul:
		return OPERATION_FLOAT;
	case LLVMFDiv:
	case LLVMFRem:
		return OPERATION_FLOAT_DIVIDE;
	case LLVMICmp:
	case LLVMFCmp:
	case LLVMSelect:
		return OPERATION_COMPARE;
	case LLVMPHI:
		return OPERATION_PHI;
	case LLVMGetElementPtr:
		return has_variable_index(instruction) ? OPERATION_INDEX : OPERATION_FIELD;
	case LLVMLoad:
		return OPERATION_LOAD;
	case LLVMStore:
		return OPERATION_STORE;
	case LLVMCall:
	case LLVMInvoke:
		return call_operation(instruction);
	case LLVMAtomicRMW:
	case LLVMAtomicCmpXchg:
	case LLVMFence:
		return OPERATION_ATOMIC;
	default:
		return LLVMIsACastInst(instruction) ? OPERATION_CAST : OPERATION_COUNT;
	}
}

static void count_access(LLVMValueRef address, LLVMValueRef value, uint32_t *counts)
{
	counts[OPERATION_GLOBAL_ACCESS] += LLVMIsAConstant(address) != NULL;
	counts[OPERATION_FLOAT_ACCESS] += value_has_type(value, LLVMFloatTypeKind) ||
					  value_has_type(value, LLVMDoubleTypeKind);
	counts[OPERATION_NARROW_ACCESS] += value_has_type(value, LLVMIntegerTypeKind) &&
					   LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= NARROW_BITS;
}

static bool is_gather(LLVMValueRef address)
{
	LLVMValueRef index = LLVMGetOperand(address, LLVMGetNumOperands(address) - 1);
	// Fortran subtracts the lower bound, and hash tables mask.
	for (index = value_without_casts(index);
	     LLVMIsABinaryOperator(index) && LLVMIsAConstant(LLVMGetOperand(index, 1)) &&
	     LLVMGetInstructionParent(index) == LLVMGetInstructionParent(address);)
		index = value_without_casts(LLVMGetOperand(index, 0));
	return LLVMIsALoadInst(index) && LLVMIsAGetElementPtrInst(LLVMGetOperand(index, 0)) &&
	       has_variable_index(LLVMGetOperand(index, 0));
}

bool operations_count(LLVMValueRef instruction, uint32_t counts[OPERATION_COUNT])
{
	enum operation operation = operation_of(instruction);
	if (operation == OPERATION_COUNT)
		return false;
	counts[operation]++;
	counts[OPERATION_VECTOR] += value_has_type(instruction, LLVMVectorTypeKind);
	if (operation == OPERATION_INDEX)
		counts[OPERATION_GATHER] += is_gather(instruction);
	if (operation == OPERATION_LOAD) {
		counts[OPERATION_POINTER_LOAD] += value_has_type(instruction, LLVMPointerTypeKind);
		count_access(LLVMGetOperand(instruction, 0), instruction, counts);
	}
	if (LLVMIsAStoreInst(instruction))
		count_access(LLVMGetOperand(instruction, 1), LLVMGetOperand(instruction, 0),
			     counts);
	return operation == OPERATION_CALL;
}
