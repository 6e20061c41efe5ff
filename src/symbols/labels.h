/// The symbols of code that function_table leaves out: assembly routines without a type or a size,
/// IFUNC resolvers, and the vDSO's functions whose symbol is only a jump to their body.
#pragma once

#include "base/vec.h"
#include "symbols/unwind_table.h"

struct label {
	const char *symbol;
	uint64_t elf_vaddr;
	/// 0 if unknown.
	uint64_t size_bytes;
	/// It is an IFUNC: calls of the symbol go to the address that this code returns.
	bool is_resolver;
};

/// A zeroed list is empty.
typedef VEC(struct label) label_list;

/// Adds the labels from the symbol tables of `holder`, which is `module` or its debug file.
void labels_read(label_list *labels, const struct elf_file *module, const struct elf_file *holder);

/// The label of the routine that an address is in for certain, or NULL. Without a size, the
/// routine's unwinding rules or its branches must show that it reaches so far.
const struct label *labels_find(const label_list *labels, const struct elf_file *module,
				struct unwind_table *rules, uint64_t elf_vaddr);
