/// The source lines of the branches in loops. Prepared IR keeps these when its debug information
/// is stripped, so that a prediction can point at a loop.
#pragma once

#include "module.h"

struct loop_line {
	/// NULL if unknown.
	char *file;
	/// 0 if unknown.
	uint32_t line;
};

/// Call this while the function still has its debug information.
void loop_lines_attach(LLVMValueRef function);
/// What loop_lines_attach() stored for a block's terminator. The caller frees the file.
struct loop_line loop_lines_read(LLVMValueRef terminator);
