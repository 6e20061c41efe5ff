/// What the user's compiler made of a source: the functions in its object, and what each refers to.
#pragma once

#include "symbols/function_table.h"

struct object_code {
	struct elf_file *file;
	struct function_table *table;
	/// A program or library, which holds the functions of other sources too.
	bool is_linked;
	/// Has index_pair(from, to) for each function that calls or mentions another.
	struct index_map references;
	/// The undefined symbols, as loose_name() spells them.
	struct string_table externals;
	/// Has index_pair(function, index in `externals`).
	struct index_map external_references;
};

/// Sets *out to NULL if the file holds no machine code to learn from, as with -flto, or is
/// stripped.
MUST_CHECK struct error *object_code_open(const char *path, struct object_code **out);
void object_code_close(struct object_code *object);
DEFINE_RELEASE(object_code, object_code_close)

/// Finds the references from the functions that `wanted` marks, for the queries below.
void object_code_scan(struct object_code *object, const bool *wanted);
/// `from` and `to` are indices in the table's functions.
bool object_code_refers_to(const struct object_code *object, uint32_t from, uint32_t to);
bool object_code_refers_to_external(const struct object_code *object, uint32_t from,
				    const char *symbol);
bool object_code_imports(const struct object_code *object, const char *symbol);
