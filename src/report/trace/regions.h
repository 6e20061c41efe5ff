/// What a trace's report says of regions from hotseat.h that do not nest.
#pragma once

#include "report/document.h"
#include "report/page.h"

void page_region_caveats(const struct page *page);
/// Adds the function's counts to the open object, if it is such a region.
void document_region_caveats(struct document *doc, struct function_id function);
