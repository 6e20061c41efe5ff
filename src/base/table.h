/// Lays out a table of text in aligned columns. Cells are made harmless to the terminal.
#pragma once

#include "base/buffer.h"
#include "base/string_list.h"

enum table_alignment {
	TABLE_LEFT,
	TABLE_RIGHT,
};

struct table_column {
	const char *title;
	enum table_alignment alignment;
	/// A longer cell is cut to this many characters and ends in "..."; 0 for no limit.
	size_t max_width;
};

/// A zeroed table is empty. Add all the columns, then the cells row by row.
struct table {
	VEC(struct table_column) columns;
	string_list cells;
};

void table_add_column(struct table *table, struct table_column column);
PRINTF_LIKE(2, 3) void table_add_cell(struct table *table, const char *format, ...);
/// Appends the titles and the rows to `out`.
void table_render(const struct table *table, struct buffer *out);
void table_release(struct table *table);
