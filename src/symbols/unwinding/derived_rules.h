/// The last resort: rules for code that comes without any, worked out from its instructions.
///
/// The code is followed from the given point to where it returns, which shows where the return
/// address is. A call on the way may never return, and what comes after it may be another function.
/// So a path through a call counts only within the bounds of a symbol, or if rbp is a frame pointer
/// that agrees with it.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/unwinding/frame_rules.h"

/// Returns false unless a path of at most 1,024 instructions settles the matter and none disagrees.
MUST_CHECK bool derived_rules_find(const struct elf_file *file, struct code_point point,
				   struct frame_rules *out);
