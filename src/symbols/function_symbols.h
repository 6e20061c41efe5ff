/// The function symbols of an ELF file, in order of their places. Reading them does not touch their
/// names, which in a large library are most of the bytes.
#pragma once

#include "base/vec.h"
#include "symbols/elf_file.h"

/// Its strings belong to the file.
struct function_symbol {
	/// In an object file, the offset in its section.
	uint64_t elf_vaddr;
	uint64_t size_bytes;
	const char *name;
	/// For a symbol with internal linkage, the STT_FILE symbol before it. Otherwise "".
	const char *unit;
	/// Counts the STT_FILE symbols before such a symbol. Otherwise 0.
	uint32_t unit_number;
	uint32_t section;
	bool is_weak;
	/// A library keeps it for old programs, as glibc does cfree().
	bool is_obsolete;
};

typedef VEC(struct function_symbol) function_symbol_list;

/// There is no full symbol table, so only exported functions are known.
bool file_is_stripped(const struct elf_file *file);
/// Fills an empty list, in order of section and address.
void function_symbols_read(const struct elf_file *file, function_symbol_list *out);

/// The symbols that share a place.
struct alias_run {
	size_t first;
	size_t end;
	/// The one that names the place.
	size_t best;
};

struct alias_run function_symbols_aliases(const function_symbol_list *symbols, size_t index);
/// The symbol that names the code at an address of a linked file, or NULL.
const struct function_symbol *function_symbols_at(const function_symbol_list *symbols,
						  uint64_t elf_vaddr);
