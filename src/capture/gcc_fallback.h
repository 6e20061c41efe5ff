/// IR for a source that GCC compiles and LLVM's front ends reject: GCC compiles it once more, and
/// its own intermediate code is translated.
#pragma once

#include "ir/frontend.h"

/// Writes LLVM's text form to the job's output. Call it once the user's compiler has finished, so
/// that the Fortran modules are in place. `source` is the path that the IR is to name, and
/// `wanted` a shell pattern for the symbols of the functions.
MUST_CHECK struct error *gcc_fallback_run(const struct frontend_job *job, const char *source,
					  const char *wanted);
