/// Where a function came from. Prepared IR keeps this in place of debug information, which would
/// double its size and the time to read it.
#pragma once

#include "module.h"

struct origin {
	/// "" if unknown.
	char *file;
	uint32_t line;
	/// The function's symbol in the object that the user's compiler made, or "".
	char *symbol;
	/// The size of its machine code there, which tells namesakes apart.
	uint64_t size_bytes;
};

/// Reads the position from debug information. The caller releases the result.
struct origin origin_from_debug_info(LLVMValueRef function);
/// The path of the module's source, from debug information if there is any. The caller frees it.
char *origin_module_source(LLVMModuleRef module);
/// The path of the source of an instruction that has a debug location. The caller frees it.
char *origin_instruction_file(LLVMValueRef instruction);
void origin_attach(LLVMValueRef function, const struct origin *origin);
/// Reads what origin_attach() stored. The caller releases the result.
struct origin origin_read(LLVMValueRef function);
void origin_release(struct origin *origin);
