/// Tab-separated text with a header row. Blank lines and lines that start with # are skipped.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct tsv_row {
	/// In the file, from 1.
	size_t line;
	/// Where the row starts in the table's cells.
	size_t first_cell;
};

/// A zeroed table is empty.
struct tsv {
	/// The cells point into this.
	char *text;
	/// The header's first, then each row's.
	VEC(const char *) cells;
	size_t column_count;
	VEC(struct tsv_row) rows;
};

/// Cells missing at the end of a row are empty. Release `out` even after a failure.
MUST_CHECK struct error *tsv_parse(const void *bytes, size_t size, struct tsv *out);
void tsv_release(struct tsv *table);

/// Fails unless the table has all the columns of this NULL-terminated list.
MUST_CHECK struct error *tsv_require(const struct tsv *table, const char *const *columns);
/// "" if there is no such column.
const char *tsv_cell(const struct tsv *table, const struct tsv_row *row, const char *column);
