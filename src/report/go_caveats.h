/// Where the stacks of a Go program's threads are not those of its goroutines.
#pragma once

#include "analysis/stack_set.h"
#include "report/page.h"

/// Adds nothing for other programs.
void page_go_caveats(const struct page *page, const struct stack_set *stacks);
