/// Has hotseat-llvm summarise the modules, in as many processes as are worth starting.
#pragma once

#include "predict/inputs.h"

/// Gives each module that has IR its summary, or else a problem: damaged bitcode may well crash
/// LLVM, and that costs only its own module. Fails only if the helper cannot be run.
MUST_CHECK struct error *summarize_modules(struct inputs *inputs);
