/// A trace's summary for people, and for programs.
#pragma once

#include <stdio.h>

#include "analysis/summary.h"
#include "base/buffer.h"

enum report_order {
	ORDER_SELF,
	ORDER_TOTAL,
	ORDER_CALLS,
	ORDER_MEAN,
	ORDER_WORST,
	ORDER_PREDICTED,
	ORDER_NAME,
};

struct report_options {
	/// The most rows that a table shows. 0 shows all, with the functions that were never
	/// called.
	size_t top;
	enum report_order order;
	/// Shows each thread in place of the flat table.
	bool threads;
	/// Shortens no name or path, however wide the table gets.
	bool wide;
	/// The profile's file, for the line that says how to see more. May be NULL.
	const char *path;
};

/// Appends the whole report: the counts, the tables, and all that limits them. If the summary has
/// a tree, it is shown in place of the flat table. The text is harmless to a terminal.
void report_text(const struct profile *profile, const struct summary *summary,
		 const struct report_options *options, struct buffer *out);

/// Writes the document of docs/json.md, with every row. The caller checks the stream for errors.
void report_json(const struct profile *profile, const struct summary *summary,
		 enum report_order order, FILE *out);
