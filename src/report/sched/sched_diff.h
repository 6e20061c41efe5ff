/// Two scheduling profiles side by side: their exact figures, and the cost of switching.
#pragma once

#include "analysis/comparison.h"
#include "report/document.h"
#include "report/page.h"

/// Appends a table. Returns false, and appends nothing, unless both sides have such figures.
bool page_sched_diff(const struct page *page, const struct comparison *comparison);
/// Adds the member "sched" in that case.
void document_sched_diff(struct document *doc, const struct comparison *comparison);
