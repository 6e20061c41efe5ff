/// Finds hotseat's helper that reads bitcode, and LLVM's compilers in the same version.
#pragma once

#include "base/error.h"

enum llvm_tool {
	LLVM_TOOL_CLANG,
	LLVM_TOOL_FLANG,
};

/// Tries $HOTSEAT_CLANG or $HOTSEAT_FLANG, then the versioned names, then the plain ones. A missing
/// tool is named with its package, and system_code is ENOENT. The caller frees *out.
MUST_CHECK struct error *llvm_tool_find(enum llvm_tool tool, char **out);

/// Finds hotseat-llvm, which is an optional part. If it is missing, system_code is ENOPKG. The
/// caller frees *out.
MUST_CHECK struct error *llvm_helper_find(char **out);
