/// The patterns by which a user names functions: GLOB, or GLOB@MODULE.
#pragma once

#include <stdbool.h>

#include "base/string_table.h"

struct pattern {
	/// As the user wrote it.
	char *text;
	char *name;
	/// A glob for the module's base name, or NULL.
	char *module;
	/// `name` for fnmatch(), or NULL if it has no wildcard.
	char *glob;
	/// The next pattern with the same `name`, or NO_INDEX.
	uint32_t next_namesake;
	bool matched;
};

/// A zeroed set is empty.
struct pattern_set {
	VEC(struct pattern) patterns;
	/// Indices of the patterns with wildcards. The others are looked up by name.
	VEC(uint32_t) wildcards;
	struct string_table names;
	/// From an index in `names` to the first pattern with that name.
	struct index_map by_name;
	/// Which parts of a name any pattern spells out, as trying those takes time.
	unsigned details;
};

struct pattern_module {
	const char *base_name;
	/// Only patterns that name it apply, so that `*` does not mean the C library too.
	bool must_be_named;
};

void pattern_set_add(struct pattern_set *set, const char *text);
void pattern_set_release(struct pattern_set *set);

bool pattern_applies_to(const struct pattern *pattern, struct pattern_module module);
bool pattern_set_applies_to(const struct pattern_set *set, struct pattern_module module);

/// True if a pattern matches the symbol or the source name. The name may lack its return type,
/// scopes, template arguments and parameters; a Go name its import path, package, receiver and type
/// arguments; a variant its instruction set. Marks every pattern that matches.
bool pattern_set_match(struct pattern_set *set, struct pattern_module module, const char *symbol,
		       const char *name);
