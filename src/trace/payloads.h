/// Hands the numbers that a program's wrappers and hooks attach to their regions to the decoder of
/// their kind.
#pragma once

#include "trace/recording.h"
#include "wire/trace_region.h"

/// It comes from memory that the program can write to: only `kind` and `count` have been checked.
/// The values beyond `count` are 0.
struct payload {
	enum payload_kind kind;
	uint32_t count;
	uint64_t values[MAX_PAYLOAD_VALUES];
	/// No earlier than the thread's events before it, and no later than those after it.
	uint64_t time_ns;
	/// The innermost open call or region, or NO_INDEX.
	struct function_id function;
};

/// The decoders' states.
struct payloads;
struct counter_set;

/// Borrows its arguments.
struct payloads *payloads_new(struct recording *recording, struct counter_set *counters);
void payloads_free(struct payloads *payloads);

/// The recording has all of the thread's events from before the payload, and none from after it,
/// so a decoder may add events of its own.
void payloads_decode(struct payloads *payloads, struct thread_id thread,
		     const struct payload *payload);
/// Called after the last payload, while the file is still open.
void payloads_finish(struct payloads *payloads);
