/// The views of a count.
#pragma once

#include "analysis/views.h"

/// As views_compute(), but all except the tree comes from the costs, which it borrows too. Where
/// rows have samples they have calls: those of a function, or those made from a line or a site.
/// Modules have no totals, and callers and callees no self values.
MUST_CHECK struct error *views_compute_costs(const struct stack_set *stacks,
					     const struct cost_set *costs,
					     const struct view_request *request, struct views *out);
