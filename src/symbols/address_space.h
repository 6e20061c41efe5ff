/// The executable mappings of one process.
#pragma once

#include "base/vec.h"
#include "symbols/unwind_table.h"

struct code_mapping {
	/// Run-time addresses.
	uint64_t start;
	uint64_t end;
	/// Subtracted from a run-time address to give the module's own.
	uint64_t load_bias;
	/// The owner's number for the module.
	uint32_t module;
	/// Borrowed. NULL for generated code, and for a file that could not be read.
	struct unwind_table *table;
};

/// A zeroed space is empty.
struct address_space {
	/// In order of address, and never overlapping.
	VEC(struct code_mapping) mappings;
};

/// Whatever was mapped in the same place gives way.
void address_space_map(struct address_space *space, struct code_mapping mapping);
/// Returns NULL if there is no code at the address. Valid until the space changes.
const struct code_mapping *address_space_find(const struct address_space *space,
					      uint64_t runtime_addr);
/// Makes `to` a copy of `from`.
void address_space_copy(const struct address_space *from, struct address_space *to);
void address_space_release(struct address_space *space);
