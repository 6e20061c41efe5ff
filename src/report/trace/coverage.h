/// Which functions of a trace were traced, sampled or both, and for what part of the run.
#pragma once

#include "report/document.h"
#include "report/page.h"
#include "report/trace/rows.h"

/// For the table: "all", "-", "80 ms-end", "0-2 ms".
struct short_text coverage_period(const struct report_row *row);

/// The lines above the table that tell of the samples and of the corrections.
void page_coverage(const struct page *page, const report_row_list *rows);
/// How much of the CPU time the prediction had, and what was traced in the end.
void page_coverage_shares(const struct page *page, const report_row_list *rows);

/// Members of a row.
void document_row_coverage(struct document *doc, const struct report_row *row);
/// Members of "trace".
void document_coverage(struct document *doc, const report_row_list *rows);
