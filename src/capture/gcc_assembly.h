/// What GCC's assembly output (with -g1) says about symbols, and its GIMPLE dump does not.
#pragma once

#include "base/string_table.h"

struct assembly_symbol {
	bool is_global;
	bool is_weak;
	/// Initialised data holds its address.
	bool is_in_data;
	/// Of a function's first instruction; NULL and 0 for others.
	const char *file;
	uint32_t line;
};

/// A zeroed one is empty. `symbols` is indexed as `names` is.
struct gcc_assembly {
	struct string_table names;
	VEC(struct assembly_symbol) symbols;
	struct string_table files;
};

void gcc_assembly_parse(const char *text, struct gcc_assembly *out);
/// All zero for a symbol that the assembly does not have.
struct assembly_symbol gcc_assembly_find(const struct gcc_assembly *assembly, const char *name);
void gcc_assembly_release(struct gcc_assembly *assembly);
