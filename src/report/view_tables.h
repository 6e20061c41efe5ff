/// The tables of views, in the metric of the page's options. Each says how many rows it leaves out.
#pragma once

#include "report/page.h"

/// Appends the views that were asked for, or the flat table if none was.
void page_views(const struct page *page, const struct views *views);
