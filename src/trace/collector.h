/// Drains the threads' rings into the recording, and recycles the rings of threads that have gone.
#pragma once

#include "trace/counters.h"
#include "trace/nesting.h"
#include "trace/recording.h"
#include "trace/session.h"

struct collector;

/// Borrows its arguments. `sites` may grow. Call it before the program starts, as it plans the
/// counters.
struct collector *collector_new(struct session *session, const site_list *sites,
				const struct tick_clock *clock, struct recording *recording,
				const struct counter_choice *counters);
void collector_free(struct collector *collector);
DEFINE_RELEASE(collector, collector_free)

/// Takes all waiting events, and sees to it that a new thread finds a ring.
void collector_drain(struct collector *collector);
/// The slower chores: notices threads that have gone or changed their names, and counts losses.
void collector_sweep(struct collector *collector);
/// Takes the last events, and ends the calls that are still open.
void collector_finish(struct collector *collector);

/// From now on the function's region is counted, and not timed. Returns false if it is no region,
/// or one that cannot do without its events.
bool collector_mute_region(struct collector *collector, struct function_id function);

/// About how many calls it has seen.
uint64_t collector_call_count(const struct collector *collector);
/// The CPU time that collector_call_cost_ns() shares out among the calls.
uint64_t collector_work_on_calls_ns(const struct collector *collector);
/// What a call costs beyond its two events: its share of the collector's work, and the counters.
double collector_call_cost_ns(const struct collector *collector);
