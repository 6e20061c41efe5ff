/// The files that a run's processes have loaded. Gives each of their functions one id in the
/// profile, whether it is first chosen, or first found in a sample.
#pragma once

#include <sys/stat.h>

#include "profile/profile.h"
#include "symbols/function_table.h"
#include "symbols/source_map.h"

/// What was predicted of one function.
struct function_advice {
	/// Index in the functions of the module's function_table.
	uint32_t table_index;
	bool selected;
	double share;
	/// NAN if unknown.
	double calls;
	const char *name;
	/// NULL and 0 if unknown.
	const char *file;
	uint32_t line;
};

typedef VEC(struct function_advice) advice_list;

struct catalog_module {
	/// Its index in the catalog.
	uint32_t number;
	struct stat identity;
	struct elf_file *file;
	/// A stock library in one of the system's folders.
	bool is_system;
	struct debug_search search;
	/// Why the debug file that was found for it cannot be used, or NULL.
	struct error *debug_problem;
	/// Hottest first.
	advice_list advice;

	// The rest is the catalog's own, and is made when it is needed.

	/// NULL unless the table is made from it.
	struct elf_file *debug_file;
	struct function_table *table;
	/// By function of the table: the index of its advice, and of its function in the profile.
	struct index_map advice_indices;
	struct index_map ids;
	struct source_map *sources;
};

/// Where a function of the profile comes from.
struct function_origin {
	/// NULL for a function that is in no module's table.
	struct catalog_module *module;
	uint32_t table_index;
};

/// Set the first three members, and zero the rest.
struct catalog {
	struct profile *profile;
	/// As debug_search has them.
	char *const *debug_folders;
	/// The one file for which debuginfod's servers are asked, or NULL. For any that is met once
	/// the program has started, it would have to wait for the download.
	const char *program_to_ask_for;

	VEC(struct catalog_module *) modules;
	/// By function of the profile.
	VEC(struct function_origin) origins;
	struct code_names *code_names;
};

/// Finds the file that is at a real path now, or adds it.
MUST_CHECK struct error *catalog_open(struct catalog *catalog, const char *path,
				      struct catalog_module **out);
void catalog_release(struct catalog *catalog);

const struct function_table *catalog_table(struct catalog_module *module);
/// NULL if nothing was predicted of the function.
const struct function_advice *catalog_advice(struct catalog_module *module, uint32_t table_index);

/// How a function is known to people. `name` is for the caller to free.
struct function_description {
	char *name;
	struct source_position position;
};

/// A system library's debug information is slow to read, so it is used only if `is_asked_for`.
struct function_description catalog_describe(struct function_origin origin, bool is_asked_for);
/// The function's id, which is NO_INDEX until it is defined.
struct function_id catalog_find(struct function_origin origin);
/// Defines the function in the profile, with its predicted share, unless that has been done.
struct function_id catalog_define(struct catalog *catalog, struct function_origin origin,
				  const struct function_description *description);
struct function_origin catalog_origin(const struct catalog *catalog, struct function_id function);
