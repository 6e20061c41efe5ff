/// Finds the functions that a partly stripped file has lost the symbols of.
#pragma once

#include "symbols/function_table.h"

struct nameless_code {
	size_t function_count;
	/// Of the bytes in .text.
	double share;
};

/// Counts the functions of a linked file that have call frame information, but no piece in `table`.
struct nameless_code nameless_code_find(const struct elf_file *file,
					const struct function_table *table);
