/// Reading LLVM modules, and walking over what is in them.
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

#include "base/cursor.h"
#include "base/error.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared.
#define FOR_EACH_FUNCTION(function, module)                                  \
	for (LLVMValueRef function = LLVMGetFirstFunction(module); function; \
	     function = LLVMGetNextFunction(function))
#define FOR_EACH_GLOBAL(global, module)                                \
	for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; \
	     global = LLVMGetNextGlobal(global))
#define FOR_EACH_ALIAS(alias, module)                                     \
	for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias; \
	     alias = LLVMGetNextGlobalAlias(alias))
#define FOR_EACH_BLOCK(block, function)                                         \
	for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; \
	     block = LLVMGetNextBasicBlock(block))
#define FOR_EACH_INSTRUCTION(instruction, block)                                     \
	for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction; \
	     instruction = LLVMGetNextInstruction(instruction))
#define FOR_EACH_USE(use, value) \
	for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
// NOLINTEND(bugprone-macro-parentheses)

/// Parses bitcode or textual IR into a context of its own. Guard *out with module_release().
MUST_CHECK struct error *module_parse(struct cursor bytes, LLVMModuleRef *out);
void module_release(LLVMModuleRef *module);
/// Runs a pipeline as `opt -passes=` spells it.
MUST_CHECK struct error *module_run_passes(LLVMModuleRef module, const char *passes);

/// The name that the linker sees.
const char *value_name(LLVMValueRef value);
/// The function that a value is, or is an alias of, or NULL.
LLVMValueRef value_as_function(LLVMValueRef value);
bool value_is_call(LLVMValueRef value);
bool value_is_internal(LLVMValueRef global);
LLVMValueRef value_without_casts(LLVMValueRef value);
/// Reads an integer constant of at most 64 bits.
bool value_small_constant(LLVMValueRef value, int64_t *out);
bool type_holds_pointers(LLVMTypeRef type);

static inline bool value_has_type(LLVMValueRef value, LLVMTypeKind kind)
{
	return LLVMGetTypeKind(LLVMTypeOf(value)) == kind;
}

/// A key for an index_map.
static inline uint64_t pointer_key(const void *pointer)
{
	return (uintptr_t)pointer;
}

unsigned attribute_kind(const char *name);
unsigned metadata_kind(LLVMModuleRef module, const char *name);
