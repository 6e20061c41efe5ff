/// Amounts by function and rank, kept only where they are not zero.
#pragma once

#include "analysis/usage.h"

struct rank_cell {
	struct function_id function;
	uint32_t place;
	struct amount amount;
};

/// A zeroed table is empty.
struct rank_table {
	VEC(struct rank_cell) cells;
	struct index_map cell_by_key;
};

void rank_table_add(struct rank_table *table, struct function_id function, uint32_t place,
		    struct amount amount);
/// Ends adding, and orders the cells by function and then by rising value.
void rank_table_sort(struct rank_table *table);
void rank_table_release(struct rank_table *table);

/// The cells of one function.
struct rank_row {
	const struct rank_cell *cells;
	size_t count;
};

/// Moves a zeroed row through a sorted table. Returns false at the end.
MUST_CHECK bool rank_table_next(const struct rank_table *table, struct rank_row *row);

/// How a value varies over ranks. One that has no cell counts as 0.
struct spread {
	uint64_t least;
	uint64_t greatest;
	double mean;
	/// The lower of the two in the middle.
	struct amount median;
	uint32_t least_place;
	uint32_t greatest_place;
};

struct spread rank_row_spread(struct rank_row row, size_t rank_count);
