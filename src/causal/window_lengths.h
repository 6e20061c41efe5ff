/// How long windows last: long enough for the noise, and for queues to fill and drain.
#pragma once

#include "causal/rounds.h"

/// The first long window of a line that outruns other work. If that work feeds a queue, this drains
/// what has gathered since the program began.
#define LAG_WINDOW_NS (32 * FIRST_SLICE_NS)

/// How long a window lasts at least.
uint64_t planner_window_ns(const struct round_planner *planner, uint32_t window);
/// The most that any point passes over at the start of each window.
uint64_t planner_settling_ns(const struct round_planner *planner);
/// Its windows fill a queue, which has to be emptied after them. Accepts NULL.
bool curve_leaves_surplus(const struct curve *curve);
