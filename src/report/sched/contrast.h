/// The comparison of `hotseat sched --compare`, for people and for programs.
#pragma once

#include "report/document.h"
#include "report/page.h"

/// Appends the table of the sides and what follows from it. Nothing if there was no comparison.
void page_contrast(const struct page *page);
/// Adds the member "compare", which is null if there was no comparison.
void document_contrast(struct document *doc);
