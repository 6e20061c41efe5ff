/// Sorts instructions into the few kinds that the model tells apart.
#pragma once

#include "module.h"
#include "wire/ir_summary.h"

/// Adds an instruction to `counts`. Returns true if it is a call that the machine code makes too,
/// which most intrinsics and inline assembly are not.
bool operations_count(LLVMValueRef instruction, uint32_t counts[OPERATION_COUNT]);
