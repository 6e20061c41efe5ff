/// Finds how long a program's queues take to settle, from how the pace drifts within long windows.
#pragma once

#include "analysis/causal/window_costs.h"

typedef VEC(struct window_slice) slice_list;

/// Sets `settling_ns`, `has_settled` and `long_windows`, from the rest of the costs. The slices are
/// those of their point, in order of window and then of time.
void settling_find(const struct profile *profile, const slice_list *slices,
		   struct window_costs *costs);
