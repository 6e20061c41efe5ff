#include "profile/event_codec.h"

/// Kept out of line, so that the loops around it keep their variables in registers.
static __attribute__((noinline, cold)) uint8_t put_large(struct buffer *large, uint64_t value)
{
	buffer_varint(large, value - LARGE_VALUE);
	return LARGE_VALUE;
}

static inline uint8_t put_value(struct buffer *large, uint64_t value)
{
	return value < LARGE_VALUE ? (uint8_t)value : put_large(large, value);
}

void event_encoder_add(struct event_encoder *encoder, const struct event_batch *batch)
{
	struct buffer *columns = encoder->columns;
	size_t count = batch->count;
	while (encoder->last_times_ns.count <= batch->thread.index)
		VEC_PUSH(&encoder->last_times_ns, 0);
	buffer_varint(&columns[EVENT_COLUMN_SPANS], batch->thread.index);
	buffer_varint(&columns[EVENT_COLUMN_SPANS], count);

	const uint32_t *codes = batch->codes;
	const uint64_t *times_ns = batch->times_ns;
	uint8_t *code_bytes = buffer_reserve(&columns[EVENT_COLUMN_CODES], count);
	uint8_t *step_bytes = buffer_reserve(&columns[EVENT_COLUMN_STEPS], count);
	uint64_t last_ns = encoder->last_times_ns.items[batch->thread.index];
	for (size_t i = 0; i < count; i++) {
		uint64_t time_ns = times_ns[i];
		code_bytes[i] = put_value(&columns[EVENT_COLUMN_LARGE_CODES], codes[i]);
		step_bytes[i] = put_value(&columns[EVENT_COLUMN_LARGE_STEPS], time_ns - last_ns);
		last_ns = time_ns;
	}
	encoder->last_times_ns.items[batch->thread.index] = last_ns;
	columns[EVENT_COLUMN_CODES].size += count;
	columns[EVENT_COLUMN_STEPS].size += count;
}

void event_encoder_drain(struct event_encoder *encoder, struct chunk_builder *builder)
{
	static const enum column_content contents[EVENT_COLUMN_COUNT] = {
		[EVENT_COLUMN_SPANS] = CONTENT_PATTERNS,
		[EVENT_COLUMN_CODES] = CONTENT_PATTERNS,
		[EVENT_COLUMN_LARGE_CODES] = CONTENT_PATTERNS,
		[EVENT_COLUMN_STEPS] = CONTENT_NOISE,
		[EVENT_COLUMN_LARGE_STEPS] = CONTENT_NOISE,
	};
	if (event_encoder_count(encoder) == 0)
		return;
	chunk_begin(builder, CHUNK_EVENTS, event_encoder_count(encoder));
	for (size_t tag = 0; tag < EVENT_COLUMN_COUNT; tag++) {
		chunk_add_column(builder, tag, contents[tag], &encoder->columns[tag]);
		encoder->columns[tag].size = 0;
	}
	chunk_end(builder);
}

void event_encoder_release(struct event_encoder *encoder)
{
	for (size_t tag = 0; tag < EVENT_COLUMN_COUNT; tag++)
		buffer_release(&encoder->columns[tag]);
	vec_release(&encoder->last_times_ns);
}

/// Returns `limit` for a value that is missing or too large.
static __attribute__((noinline)) uint64_t get_large(struct cursor *large, uint64_t limit)
{
	uint64_t excess;
	if (!cursor_varint(large, &excess) || excess >= limit - LARGE_VALUE)
		return limit;
	return LARGE_VALUE + excess;
}

static inline uint64_t get_value(uint8_t byte, struct cursor *large, uint64_t limit)
{
	return __builtin_expect(byte < LARGE_VALUE, 1) ? byte : get_large(large, limit);
}

static const char *decode_codes(struct event_decoder *decoder, struct cursor bytes,
				struct cursor *large, size_t function_count)
{
	struct decoded_thread *thread = &decoder->threads.items[decoder->thread.index];
	int64_t depth = thread->depth;
	// Negative if any depth was.
	int64_t all_depths = 0;
	uint32_t highest_code = 0;
	for (size_t i = 0; i < bytes.size; i++) {
		uint32_t code = get_value(bytes.bytes[i], large, UINT32_MAX);
		depth += (code >= EVENT_ENTER) - (code <= EVENT_ABANDON);
		all_depths |= depth;
		highest_code = code > highest_code ? code : highest_code;
		decoder->codes[i] = code;
	}
	decoder->open_calls += depth - thread->depth;
	thread->depth = depth;

	if (highest_code >= EVENT_ENTER + function_count)
		return "calls a function that is not defined";
	if (all_depths < 0)
		return "ends a call that never began";
	return decoder->open_calls > MAX_OPEN_CALLS ? "has more than 2^25 calls open at once"
						    : NULL;
}

static const char *decode_times(struct event_decoder *decoder, struct cursor bytes,
				struct cursor *large)
{
	struct decoded_thread *thread = &decoder->threads.items[decoder->thread.index];
	uint64_t time_ns = thread->time_ns;
	// Has a bit above the limit if any time had, even if the sum wrapped round later.
	uint64_t all_times = 0;
	for (size_t i = 0; i < bytes.size; i++) {
		time_ns += get_value(bytes.bytes[i], large, MAX_TIME_NS);
		all_times |= time_ns;
		decoder->times_ns[i] = time_ns;
	}
	thread->time_ns = time_ns;
	return all_times >= MAX_TIME_NS ? "has a time that runs backwards or past two years" : NULL;
}

static bool begin_span(struct event_decoder *decoder, struct chunk_table *table,
		       size_t thread_count)
{
	struct cursor *spans = &table->columns[EVENT_COLUMN_SPANS];
	uint64_t thread;
	if (!cursor_varint(spans, &thread) || thread >= thread_count ||
	    !cursor_varint(spans, &decoder->span_left) || decoder->span_left == 0 ||
	    decoder->span_left > table->row_count)
		return false;
	decoder->thread.index = (uint32_t)thread;
	while (decoder->threads.count <= thread)
		VEC_PUSH(&decoder->threads, (struct decoded_thread){0});
	return true;
}

const char *event_decoder_next(struct event_decoder *decoder, struct chunk_table *table,
			       const struct profile *profile, struct event_batch *out)
{
	if (decoder->span_left == 0 && !begin_span(decoder, table, profile->threads.count))
		return "has events of no known thread";

	size_t count =
		decoder->span_left < EVENTS_PER_BATCH ? decoder->span_left : EVENTS_PER_BATCH;
	struct cursor *columns = table->columns;
	struct cursor codes;
	struct cursor steps;
	if (!cursor_slice(&columns[EVENT_COLUMN_CODES], count, &codes) ||
	    !cursor_slice(&columns[EVENT_COLUMN_STEPS], count, &steps))
		return "has fewer events than it declares";

	const char *problem = decode_codes(decoder, codes, &columns[EVENT_COLUMN_LARGE_CODES],
					   profile->functions.count);
	if (!problem)
		problem = decode_times(decoder, steps, &columns[EVENT_COLUMN_LARGE_STEPS]);
	if (problem)
		return problem;

	decoder->span_left -= count;
	table->row_count -= count;
	*out = (struct event_batch){decoder->thread, count, decoder->codes, decoder->times_ns};
	return NULL;
}

void event_decoder_release(struct event_decoder *decoder)
{
	vec_release(&decoder->threads);
}
