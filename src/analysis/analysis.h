/// Adds up events as they stream by, from a reader or from a running trace. Memory follows the
/// pairs of thread and function that occur, and the calls that are open at one time.
#pragma once

#include "analysis/summary.h"
#include "profile/events.h"

struct analysis;

struct analysis *analysis_new(bool with_tree);
/// The events must be as events.h has them. Their functions and threads need not be defined yet.
void analysis_add(struct analysis *analysis, const struct event_batch *batch);
/// Replaces *out with the sums so far, by function. Open calls count in self times only.
void analysis_peek(struct analysis *analysis, call_stats_list *out);
/// Closes the calls that are still open at their thread's last time, and gives the result. Call it
/// once, with a profile that defines every id that was seen.
struct summary analysis_finish(struct analysis *analysis, const struct profile *profile);
void analysis_free(struct analysis *analysis);
DEFINE_RELEASE(analysis, analysis_free)
