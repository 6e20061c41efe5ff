/// Finds the functions that a partly stripped file has lost the symbols of.
#pragma once

#include "symbols/function_table.h"

/// Counts the functions of a linked file that have call frame information, but neither a function
/// symbol nor a label. `table` is the file's. Returns 0 if they make up under 1 % of its code.
size_t nameless_code_count(const struct elf_file *file, const struct function_table *table);
