/// Finds LLVM's compilers in the version whose bitcode hotseat's helper reads.
#pragma once

#include "base/error.h"

enum llvm_tool {
	LLVM_TOOL_CLANG,
	LLVM_TOOL_FLANG,
};

/// Tries $HOTSEAT_CLANG or $HOTSEAT_FLANG, then the versioned names, then the plain ones. A missing
/// tool is named with its package, and system_code is ENOENT. The caller frees *out.
MUST_CHECK struct error *llvm_tool_find(enum llvm_tool tool, char **out);
