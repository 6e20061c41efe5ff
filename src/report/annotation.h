/// Source lines with the weights that fell on them.
#pragma once

#include "report/page.h"

struct annotated_line {
	const struct frame *frame;
	/// By metric.
	const struct usage *usages;
};

typedef VEC(struct annotated_line) annotated_line_list;

/// The rows of `source` by file and line. Guard the result with vec_release().
annotated_line_list annotated_lines(const struct profile *profile, const struct closeup *source);
/// How many lines from `first` on are in the same file.
size_t annotated_file_length(const annotated_line_list *lines, size_t first);

/// Appends each file's lines that have weight, with a few around them. Shares are of `whole`.
void page_annotation(const struct page *page, const struct closeup *source, uint64_t whole);
