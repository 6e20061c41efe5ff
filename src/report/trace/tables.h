/// The tables of a text report. Each says how many rows it leaves out.
#pragma once

#include "report/page.h"

void page_flat_table(const struct page *page);
void page_thread_tables(const struct page *page);
void page_tree(const struct page *page);

/// "12 (name)". The caller frees it.
char *thread_title(const struct profile *profile, struct thread_id id);
