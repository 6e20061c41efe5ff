/// With `target_clones` and the like, a C function has a variant for each instruction set, whose
/// name has a suffix: "kernel.avx2", "kernel.default.1", "kernel.resolver".
#pragma once

#include <stddef.h>

/// The length of the function's own name, or 0 if this is no such variant.
size_t variant_name_base_length(const char *name);
