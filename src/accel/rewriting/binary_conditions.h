/// What must hold of an executable for BOLT to rewrite it.
#pragma once

#include "accel/rewriting/elf_layout.h"
#include "base/condition.h"

/// The first of them that does not hold, as an error.
MUST_CHECK struct error *binary_conditions_require(const struct elf_layout *layout,
						   const char *name);
