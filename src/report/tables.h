/// The tables of a text report. Each says how many rows it leaves out.
#pragma once

#include "report/report.h"

/// What every part of a text report needs.
struct page {
	const struct profile *profile;
	const struct summary *summary;
	const struct report_options *options;
	/// The current folder, or NULL.
	const char *folder;
	struct buffer *out;
};

void page_flat_table(const struct page *page);
void page_thread_tables(const struct page *page);
void page_tree(const struct page *page);

/// "12 (name)". The caller frees it.
char *thread_title(const struct profile *profile, struct thread_id id);
