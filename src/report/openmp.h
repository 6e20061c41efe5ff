/// The part of a trace's report that is about OpenMP. Without a parallel region there is none.
#pragma once

#include "report/document.h"
#include "report/page.h"

void page_openmp(const struct page *page);
void document_openmp(struct document *doc);
