/// All that limits a trace, in plain words and with the next step.
#pragma once

#include "report/rows.h"
#include "report/tables.h"

/// `rows` has every function, by falling self time.
void page_caveats(const struct page *page, const report_row_list *rows);
