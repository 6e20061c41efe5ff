/// The part of a trace's report that is about OpenMP. Without a parallel region there is none.
#pragma once

#include "report/document.h"
#include "report/page.h"

void page_openmp(const struct page *page);
/// Names the region that loses most at barriers, if that is much.
void page_openmp_answer(const struct page *page);
void document_openmp(struct document *doc);
