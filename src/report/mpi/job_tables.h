/// The tables about a job's ranks. Each is of the job in the page's options, and ends in an empty
/// line.
#pragma once

#include "report/page.h"

/// Whether a table of the overview that has `rows` gets one more. It always gets a first.
bool job_table_has_room(const struct page *page, size_t rows, bool row_matters);

void page_wait_sites(const struct page *page);
/// The least, mean and greatest time of each function.
void page_spreads(const struct page *page);
/// The totals of communication, and the matrix if it is small, or else its largest cells.
void page_traffic(const struct page *page);
/// A row for each pair of ranks.
void page_matrix(const struct page *page);
/// A row for each rank.
void page_rank_table(const struct page *page);
