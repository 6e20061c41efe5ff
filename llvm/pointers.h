/// Where addresses are taken and where function pointers are kept: what is needed to tell which
/// functions an indirect call may reach.
#pragma once

#include <llvm-c/Target.h>

#include "base/vec.h"
#include "module.h"

struct taken_address {
	/// A function, an alias, or a variable that may hold further addresses.
	LLVMValueRef target;
	/// A pointer_slot.
	uint64_t slot;
	/// The function that it is passed to, or NULL.
	LLVMValueRef receiver;
};

typedef VEC(struct taken_address) taken_address_list;

/// These two append to `out`.
void pointers_in_instruction(LLVMTargetDataRef layout, LLVMValueRef instruction,
			     taken_address_list *out);
void pointers_in_variable(LLVMTargetDataRef layout, LLVMValueRef variable, taken_address_list *out);

/// The pointer_slot that the callee of an indirect call was read from.
uint64_t pointers_callee_slot(LLVMTargetDataRef layout, LLVMValueRef callee);
/// Equal for the same signature in any module.
uint32_t pointers_type_hash(LLVMTypeRef function_type);
