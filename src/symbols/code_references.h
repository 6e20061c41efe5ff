/// Which functions the machine code of a function calls, jumps to or takes the address of.
#pragma once

#include "symbols/function_table.h"

struct code_reference {
	/// Indices in the table's functions. `to` is NO_INDEX if another file defines the target.
	uint32_t from;
	uint32_t to;
	/// If `to` is NO_INDEX, the target's symbol, valid until the file is closed.
	const char *symbol;
};

typedef VEC(struct code_reference) code_reference_list;

/// Appends the references from the functions that `wanted` marks, or from all if it is NULL. Works
/// on objects and on linked files, and follows the PLT. The list may repeat itself.
void code_references_find(const struct elf_file *file, const struct function_table *table,
			  const bool *wanted, code_reference_list *out);
