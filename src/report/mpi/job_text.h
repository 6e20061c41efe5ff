/// The part of a text report that is about a job's ranks.
#pragma once

#include "report/page.h"

/// Appends the ranks in trouble and, unless another view is asked for, the answer and its tables.
/// Nothing if the options have no job. Returns true if that was all that was asked for, and ends
/// the page.
bool page_job(const struct page *page);
/// Two paragraphs of the overview: who waited because of what, and the efficiencies.
void page_job_answer(const struct page *page);
void page_job_efficiency(const struct page *page);
