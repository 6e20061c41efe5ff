/// Follows small integers and null pointers to where they are kept, so that hotseat can tell which
/// way a branch goes while an option has its default value. wire/ir_summary.h describes cells.
#pragma once

#include <llvm-c/Target.h>

#include "base/buffer.h"
#include "base/index_map.h"
#include "base/vec.h"
#include "branch.h"
#include "module.h"

/// Start with `layout` and `module_seed` set, and the rest zero.
struct cells {
	LLVMTargetDataRef layout;
	/// Tells the static names of this module from those of others.
	uint64_t module_seed;
	/// The phis, selects and stack variables that have been given cells.
	struct index_map local_numbers;
	/// Of those, the ones whose inputs are still to be written.
	VEC(LLVMValueRef) pending;
	struct buffer assignments;
	size_t assignment_count;
};

/// Writes a condition, for successors in the order that `branch` gives them.
void cells_write_condition(struct cells *cells, LLVMValueRef terminator, struct branch branch,
			   struct buffer *out);
/// Writes assignment* for a function, after its conditions. `block_indices` is by pointer_key().
void cells_write_function(struct cells *cells, LLVMValueRef function,
			  const struct index_map *block_indices, struct buffer *out);
/// Writes assignment* for the initial values of the module's variables.
void cells_write_variables(struct cells *cells, LLVMModuleRef module, struct buffer *out);
void cells_release(struct cells *cells);
