/// The details of events to and from their columns of CHUNK_EVENTS.
#pragma once

#include "profile/chunk.h"
#include "profile/details.h"

/// What the values that are stored as steps count from. Start with a zeroed one. Both encoder and
/// decoder keep one for the whole file.
struct detail_history {
	uint64_t request;
	uint64_t instance;
	/// From a thread and a metric to its place in `counters`.
	struct index_map counter_places;
	VEC(uint64_t) counters;
};

void detail_history_release(struct detail_history *history);

/// `columns` are those of the chunk, by tag.
void detail_encode(struct detail_history *history, struct thread_id thread,
		   const struct event_detail *detail, struct buffer *columns);
/// Returns false if one of the next `count` is missing, or refers to something that is not defined.
MUST_CHECK bool details_decode(struct detail_history *history, struct thread_id thread,
			       struct cursor *columns, const struct profile *profile, size_t count,
			       struct event_detail *out);
