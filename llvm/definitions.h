/// The functions that a module defines, each with its counterpart in the object.
#pragma once

#include "object_code.h"
#include "origin.h"

struct definition {
	LLVMValueRef function;
	struct origin origin;
	/// Index in the functions of the object's table, or NO_INDEX.
	uint32_t compiled;
};

struct definitions {
	VEC(struct definition) list;
	struct index_map by_function;
};

/// Needs the module's debug information. `object` may be NULL.
struct definitions definitions_collect(LLVMModuleRef module, const struct object_code *object);
void definitions_release(struct definitions *definitions);
/// Returns NO_INDEX for a declaration or NULL.
uint32_t definitions_find(const struct definitions *definitions, LLVMValueRef function);
