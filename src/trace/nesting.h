/// Turns one thread's raw events, which only say where on the stack they happened, into properly
/// nested enters and leaves.
#pragma once

#include "base/vec.h"
#include "profile/events.h"
#include "target/tick_clock.h"
#include "wire/trace_event.h"

/// A patched entry point.
struct site {
	struct function_id function;
	/// It is the rest of a function that the compiler split. Coming from the function's first
	/// part, it is no new call.
	bool is_part;
};

typedef VEC(struct site) site_list;

struct open_call {
	/// Its return address's place on the stack. Deeper calls have lower places, and the links
	/// of a chain of tail calls share one.
	uint64_t place;
	uint32_t site;
	/// It goes on with the call below it, and has no events of its own.
	bool continues;
};

/// Events that are ready for the profile. The caller takes them and resets `count`.
struct event_columns {
	uint32_t *codes;
	uint64_t *times_ns;
	size_t count;
	size_t capacity;
};

/// Set `sites` and `clock`, and zero the rest. `may_lack_calls` is for a thread that started in the
/// middle of calls.
struct nesting {
	const site_list *sites;
	const struct tick_clock *clock;
	bool may_lack_calls;

	VEC(struct open_call) calls;
	uint64_t last_ns;
	uint64_t signal_stack_start;
	uint64_t signal_stack_end;

	/// Why the nesting cannot be trusted, or NULL.
	const char *unreliable;
	uint64_t unmatched_returns;
};

/// The events are in memory that the program can write to, so none is taken on trust.
void nesting_add(struct nesting *nesting, const struct wire_event *events, size_t count,
		 struct event_columns *out);
/// Ends every open call with `code`, at `time_ns` or at the last event if that is later.
void nesting_close_all(struct nesting *nesting, enum event_code code, uint64_t time_ns,
		       struct event_columns *out);
void nesting_release(struct nesting *nesting);
void event_columns_release(struct event_columns *columns);
