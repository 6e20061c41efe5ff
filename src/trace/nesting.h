/// Turns one thread's raw events, which only say where on the stack they happened, into properly
/// nested enters and leaves.
#pragma once

#include "base/vec.h"
#include "profile/events.h"
#include "target/tick_clock.h"
#include "trace/payloads.h"
#include "wire/trace_event.h"

/// A patched entry point.
struct site {
	struct function_id function;
	/// It is the rest of a function that the compiler split. Coming from the function's first
	/// part, it is no new call.
	bool is_part;
};

typedef VEC(struct site) site_list;

struct region {
	struct function_id function;
	enum region_kind kind;
};

struct region_finder {
	/// Returns NULL for an id that was never defined. Any other answer holds for good.
	const struct region *(*find)(void *context, uint64_t id);
	void *context;
};

enum {
	/// In one thread, of those from hotseat.h.
	MAX_OPEN_REGIONS = 4096,
	/// How many regions can outlive the call in which they began.
	MAX_CARRIED_REGIONS = 64,
};

/// A call or a region.
struct open_call {
	/// Its return address's place on the stack. Deeper calls have lower places, and the links
	/// of a chain of tail calls share one. A region's is odd, and just below that of the call
	/// that it is in.
	uint64_t place;
	/// Or a region's id.
	uint32_t site;
	/// It goes on with the call below it, and has no events of its own.
	bool continues;
};

enum incident_kind {
	/// A call or a region was broken off and taken up again, so that a region could nest.
	INCIDENT_RESUMED,
	/// A region ended before one that began inside it.
	INCIDENT_OVERLAP,
	INCIDENT_NO_BEGINNING,
	INCIDENT_NO_END,
	INCIDENT_TOO_DEEP,
	INCIDENT_KIND_COUNT,
};

struct incident {
	enum incident_kind kind;
	struct function_id function;
};

struct placed_payload {
	/// How many events of the columns come before it.
	size_t position;
	struct payload payload;
};

/// Events that are ready for the profile. The caller takes them and resets the three counts.
struct event_columns {
	uint32_t *codes;
	uint64_t *times_ns;
	size_t count;
	size_t capacity;
	VEC(struct placed_payload) payloads;
	VEC(struct incident) incidents;
};

/// Set `sites`, `regions` and `clock`, and zero the rest. `may_lack_calls` is for a thread that
/// started in the middle of calls.
struct nesting {
	const site_list *sites;
	struct region_finder regions;
	const struct tick_clock *clock;
	bool may_lack_calls;

	VEC(struct open_call) calls;
	uint64_t last_ns;
	uint64_t signal_stack_start;
	uint64_t signal_stack_end;
	/// Regions from hotseat.h: those among `calls`, and those beyond the limit.
	uint32_t annotated_regions;
	uint64_t ignored_regions;
	/// The values so far of the next payload.
	struct payload payload;

	/// Why the nesting cannot be trusted, or NULL.
	const char *unreliable;
	uint64_t unmatched_returns;
};

/// The events are in memory that the program can write to, so none is taken on trust.
void nesting_add(struct nesting *nesting, const struct wire_event *events, size_t count,
		 struct event_columns *out);
/// The same for one event, without the short cuts that nesting_add() takes for the usual ones.
void nesting_add_one(struct nesting *nesting, struct wire_event event, struct event_columns *out);
/// Ends every open call with `code`, at `time_ns` or at the last event if that is later.
void nesting_close_all(struct nesting *nesting, enum event_code code, uint64_t time_ns,
		       struct event_columns *out);
void nesting_release(struct nesting *nesting);
void event_columns_release(struct event_columns *columns);
