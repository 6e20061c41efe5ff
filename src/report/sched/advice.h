/// The advice of `hotseat sched`, for people and for programs.
#pragma once

#include "report/sched/sched_report.h"

/// Appends the best few changes, or says that there is none.
void page_advice(const struct page *page, const struct sched_findings *findings);
/// The same with no heading, a paragraph each.
void page_advice_items(const struct page *page, const struct sched_findings *findings);
/// Adds the member "advice", with all of them.
void document_advice(struct document *doc, const struct sched_findings *findings);
