/// Finds ways of making progress that windows would misread.
#pragma once

#include "analysis/causal/window_costs.h"

/// Much of the time or the work falls in pauses between visits that are longer than the windows.
bool progress_has_pauses(const struct experiments *experiments, struct point_id point,
			 const struct window_costs *costs, bool goes_by_work);
/// Less work was done for each visit when everything was slowed by that factor.
bool progress_sheds_work(const struct experiments *experiments, const struct window_costs *costs,
			 uint32_t slowdown);
/// In some run, the fewest requests in flight kept rising, as it does if some never end.
bool progress_leaks_requests(const struct experiments *experiments, struct point_id point);
