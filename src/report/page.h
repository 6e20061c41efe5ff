/// A text report in the making, and the one layout that all its tables have.
#pragma once

#include "base/text.h"
#include "report/report.h"

struct page {
	const struct profile *profile;
	/// NULL unless it is of a trace.
	const struct summary *summary;
	const struct report_options *options;
	/// The current folder, or NULL.
	const char *folder;
	struct buffer *out;
};

enum {
	MAX_NUMBER_COLUMNS = 8
};

/// A row of a table: numbers, then a function and its source.
struct line {
	struct short_text numbers[MAX_NUMBER_COLUMNS];
	/// What goes before and after the name.
	struct short_text indent;
	struct short_text remark;
	/// NULL for a row that is only its remark.
	const struct function *function;
};

typedef VEC(struct line) line_list;

/// How many rows a table may have.
size_t page_row_limit(const struct page *page);
/// What goes before a name at this depth of a tree.
struct short_text page_indent(const struct page *page, uint32_t depth);

/// Appends a table with a column of numbers for each title. A source that does not fit beside its
/// function goes on the next line.
void page_lines(const struct page *page, const char *const *titles, size_t title_count,
		const line_list *lines);
