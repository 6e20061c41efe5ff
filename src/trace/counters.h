/// hotseat's side of --counters: which of them this machine has, and their readings.
#pragma once

#include "target/perf_event.h"
#include "trace/payloads.h"
#include "wire/counters.h"

/// The counters that were asked for. A zeroed one has none.
struct counter_choice {
	const struct event_kind *events[MAX_COUNTERS];
	size_t count;
};

/// Adds the names in a list with commas.
MUST_CHECK struct error *counter_choice_add(struct counter_choice *choice, const char *list);

struct counter_set;

/// Puts the counters that work here into `plan`, and defines their metrics. Each of the others gets
/// a fact that says why it is missing. Borrows its last two arguments.
struct counter_set *counter_set_new(const struct counter_choice *choice, struct counter_plan *plan,
				    struct recording *recording);
void counter_set_free(struct counter_set *set);

/// What reading them twice adds to a call.
double counter_set_call_cost_ns(const struct counter_set *set);
/// How many events in a ring the two readings are.
unsigned counter_set_events_per_call(const struct counter_set *set);
/// Takes a PAYLOAD_COUNTERS.
void counter_set_decode(struct counter_set *set, struct thread_id thread,
			const struct payload *payload);
/// Notes the counters that have failed in some thread.
void counter_set_note_failures(struct counter_set *set);
