/// The functions of an ELF file, as its source has them: a function's clones and split-off parts
/// count as that function, and the aliases of one address count once. Every command that names a
/// function of a binary takes it from here, so that they all agree.
#pragma once

#include "base/string_table.h"
#include "symbols/elf_file.h"
#include "symbols/names.h"

/// The machine code under one symbol.
struct code_piece {
	/// In an object file, the offset in its section.
	uint64_t elf_vaddr;
	uint64_t size_bytes;
	uint32_t section;
	/// Index in the table's functions.
	uint32_t function;
	enum piece_kind kind;
	/// The symbol as the file has it.
	const char *symbol;
};

struct binary_function {
	/// The linkage name, without clone suffixes.
	const char *symbol;
	/// For a function with internal linkage, the name of its source as the symbol table gives
	/// it (a base name, as a rule). Otherwise "".
	const char *unit;
	/// Of all its pieces together.
	uint64_t size_bytes;
	/// Index in the table's pieces of the one that stands for the function.
	uint32_t main_piece;
	/// The next function with this linkage name, or NO_INDEX.
	uint32_t next_namesake;
};

struct function_table {
	/// In the order of their first pieces.
	VEC(struct binary_function) functions;
	/// In order of section and address.
	VEC(struct code_piece) pieces;
	/// There was no full symbol table: only exported functions are known.
	bool stripped;

	struct string_table names;
	/// From an index in `names` to the first function with that linkage name or alias.
	uint32_t *by_name;
};

/// The table borrows strings from `file`. The caller frees it with function_table_free().
struct function_table *function_table_new(const struct elf_file *file);
void function_table_free(struct function_table *table);
DEFINE_RELEASE(function_table, function_table_free)

/// The index of the first function with this linkage name, or failing that this alias, or NO_INDEX.
uint32_t function_table_find(const struct function_table *table, const char *symbol);
/// The piece of a linked file that holds an address, or NULL.
const struct code_piece *function_table_piece_at(const struct function_table *table,
						 uint64_t elf_vaddr);
/// For each function, how many static functions that link-time optimisation renamed it stands for.
/// More than one cannot be told apart. The caller frees the result.
uint32_t *function_table_count_joined(const struct function_table *table);
