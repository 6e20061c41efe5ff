/// All that limits a trace, in plain words and with the next step.
#pragma once

#include "report/trace/rows.h"
#include "report/trace/tables.h"

/// `rows` has every function, by falling self time.
void page_caveats(const struct page *page, const report_row_list *rows);
