/// Fitting names, paths and sentences into the width of a report.
#pragma once

#include "base/buffer.h"
#include "base/text.h"
#include "profile/profile.h"

enum {
	/// Unless the terminal is narrower.
	REPORT_WIDTH = 100
};

/// Sets the columns that paragraphs and tables of functions fill from now on, in the whole process.
/// It is at most REPORT_WIDTH.
void layout_set_width(size_t columns);
size_t layout_width(void);

/// Appends a paragraph, broken at spaces. Its later lines are indented.
PRINTF_LIKE(2, 3) void layout_paragraph(struct buffer *out, const char *format, ...);

/// A printable form of `raw` in at most `width` columns, cut in the middle. The caller frees it.
char *layout_fit(const char *raw, size_t width);
/// The same for a function's name, which first loses its import path or its parameters, then its
/// template or type arguments, and then its scopes if its own name is long.
char *layout_name(const char *name, size_t width);

/// "file:line", shortened in the same way. The module's base name stands in for an unknown file.
/// The caller frees it.
char *layout_source(const struct profile *profile, const struct function *function,
		    const char *folder);

/// A duration, a size or a count, as the metric's unit has it.
struct short_text layout_value(const struct metric *metric, uint64_t value);
/// "12.3%". Only 0 and 1 give "0%" and "100%".
struct short_text layout_percent(double share);
/// Enough decimals for three digits of `scale_s`, down to microseconds.
struct short_text layout_seconds(double time_s, double scale_s);
