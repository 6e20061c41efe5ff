/// Events to and from the columns of CHUNK_EVENTS. All threads share one chunk, so a thread costs
/// a few bytes of memory and no buffer.
#pragma once

#include "profile/chunk.h"
#include "profile/detail_codec.h"
#include "profile/events.h"

enum {
	/// Small enough for the columns to stay in the second-level cache.
	EVENTS_PER_CHUNK = 64 * 1024,
	/// Small enough for a decoded batch to stay in the first-level cache.
	EVENTS_PER_BATCH = 1024,
};

/// Start with a zeroed one.
struct event_encoder {
	struct buffer columns[EVENT_COLUMN_COUNT];
	/// By thread.
	VEC(uint64_t) last_times_ns;
	struct detail_history history;
};

static inline size_t event_encoder_count(const struct event_encoder *encoder)
{
	return encoder->columns[EVENT_COLUMN_CODES].size;
}

/// The batch is not empty.
void event_encoder_add(struct event_encoder *encoder, const struct event_batch *batch);
/// Appends the events so far as a chunk, if there are any.
void event_encoder_drain(struct event_encoder *encoder, struct chunk_builder *builder);
void event_encoder_release(struct event_encoder *encoder);

struct decoded_thread {
	uint64_t time_ns;
	int64_t depth;
};

/// Start with a zeroed one.
struct event_decoder {
	VEC(struct decoded_thread) threads;
	int64_t open_calls;
	/// The span being read, and how many of its events are left.
	struct thread_id thread;
	uint64_t span_left;
	uint32_t codes[EVENTS_PER_BATCH];
	uint64_t times_ns[EVENTS_PER_BATCH];
	VEC(struct event_detail) details;
	struct detail_history history;
};

/// Takes the next batch out of a table that has rows left, and lowers its row count. Returns NULL,
/// or what is wrong with the events. *out is valid until the next call.
MUST_CHECK const char *event_decoder_next(struct event_decoder *decoder, struct chunk_table *table,
					  const struct profile *profile, struct event_batch *out);
void event_decoder_release(struct event_decoder *decoder);
