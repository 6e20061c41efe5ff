/// How to find the caller at each address of one module. Nothing is read until it is needed, and
/// what was needed once is kept. One thread at a time may use a table.
#pragma once

#include "symbols/elf_file.h"

struct unwind_table;

/// The table borrows `file`. A file without rules gives a table that has none.
struct unwind_table *unwind_table_new(const struct elf_file *file);
void unwind_table_free(struct unwind_table *table);
DEFINE_RELEASE(unwind_table, unwind_table_free)

/// Finds where the function that holds an address starts, going by its rules. This works on
/// stripped files too.
bool unwind_table_function_start(struct unwind_table *table, uint64_t elf_vaddr, uint64_t *out);
/// Where the call frame information that covers an address ends, or that address if there is none.
uint64_t unwind_table_entry_end(struct unwind_table *table, uint64_t elf_vaddr);
