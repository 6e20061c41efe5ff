/// Adds up the lines of a Callgrind file, and makes the profile's definitions and costs of them.
/// That waits until the end, as a callee may be named before it is known where it is.
#pragma once

#include "formats/import/import.h"
#include "profile/format.h"

/// Indices into `names`.
struct routine_key {
	uint32_t object;
	uint32_t file;
	uint32_t name;
};

struct place_key {
	uint64_t address;
	uint32_t routine;
	uint32_t file;
	uint64_t line;
};

struct row_key {
	uint32_t thread;
	uint32_t place;
	/// A place, or NO_INDEX for the own cost.
	uint32_t callee;
};

struct routine {
	/// It has a block of its own, and is not only called.
	bool is_defined;
	/// Where calls enter it, and its first line with a cost. 0 if unknown.
	uint32_t entry_line;
	uint32_t first_line;
	/// Its lines come together, so these stay in the cache, as maps of the whole file would
	/// not.
	struct index_map place_by_hash;
	/// Without the first row of each place.
	struct index_map row_by_hash;
};

typedef VEC(int64_t) signed_column;

/// Start with a zeroed one.
struct callgrind_costs {
	struct string_table names;
	VEC(struct routine_key) routine_keys;
	struct index_map routine_by_hash;
	VEC(struct routine) routines;
	VEC(struct place_key) places;
	/// By place. NO_INDEX if it has no row.
	VEC(uint32_t) first_rows;
	VEC(struct row_key) rows;
	/// By row. They may be shorter, and then have 0 for the rest.
	signed_column calls;
	signed_column values[MAX_METRICS];
};

uint32_t callgrind_routine(struct callgrind_costs *costs, struct routine_key key);
uint32_t callgrind_place(struct callgrind_costs *costs, struct place_key key);
uint32_t callgrind_row(struct callgrind_costs *costs, struct row_key key);
/// Returns false if the sum goes beyond 2^62 either way.
MUST_CHECK bool signed_column_add(signed_column *column, uint32_t row, int64_t value);
/// Call it once. The import has a metric for each of `values` that is used.
void callgrind_costs_finish(struct callgrind_costs *costs, struct import *import);
void callgrind_costs_release(struct callgrind_costs *costs);
