#include "profile/event_codec.h"

// Every traced call passes through here. Values are nearly always small, so they are taken a block
// at a time, in loops without branches that the compiler turns into vector instructions. Only a
// block that turns out to hold a large value is done again, one value after another.
enum {
	BLOCK = 32
};

/// Returns false, with `bytes` undefined, unless the block is all small values.
static bool pack_small_codes(const uint32_t *restrict codes, uint8_t *restrict bytes)
{
	uint32_t all_bits = 0;
	for (size_t i = 0; i < BLOCK; i++) {
		bytes[i] = (uint8_t)codes[i];
		all_bits |= codes[i] + 1;
	}
	return all_bits <= LARGE_VALUE;
}

/// The same for the steps between BLOCK + 1 times.
static bool pack_small_steps(const uint64_t *restrict times_ns, uint8_t *restrict bytes)
{
	uint64_t all_bits = 0;
	for (size_t i = 0; i < BLOCK; i++) {
		uint64_t step_ns = times_ns[i + 1] - times_ns[i];
		bytes[i] = (uint8_t)step_ns;
		all_bits |= step_ns | (step_ns + 1);
	}
	return all_bits <= LARGE_VALUE;
}

static inline uint8_t pack_value(uint64_t value, uint8_t **large)
{
	if (value < LARGE_VALUE)
		return (uint8_t)value;
	*large = varint_encode(*large, value - LARGE_VALUE);
	return LARGE_VALUE;
}

static size_t block_end(size_t start, size_t count)
{
	return count - start < BLOCK ? count : start + BLOCK;
}

static void encode_codes(const uint32_t *codes, size_t count, struct buffer *columns)
{
	struct buffer *large_column = &columns[EVENT_COLUMN_LARGE_CODES];
	uint8_t *large = buffer_reserve(large_column, count * VARINT_MAX_BYTES);
	uint8_t *bytes = buffer_reserve(&columns[EVENT_COLUMN_CODES], count);
	for (size_t start = 0; start < count; start += BLOCK) {
		size_t end = block_end(start, count);
		if (end - start == BLOCK && pack_small_codes(codes + start, bytes + start))
			continue;
		for (size_t i = start; i < end; i++)
			bytes[i] = pack_value(codes[i], &large);
	}
	large_column->size = large - large_column->bytes;
	columns[EVENT_COLUMN_CODES].size += count;
}

static void encode_times(uint64_t last_ns, const uint64_t *times_ns, size_t count,
			 struct buffer *columns)
{
	struct buffer *large_column = &columns[EVENT_COLUMN_LARGE_STEPS];
	uint8_t *large = buffer_reserve(large_column, count * VARINT_MAX_BYTES);
	uint8_t *bytes = buffer_reserve(&columns[EVENT_COLUMN_STEPS], count);
	bytes[0] = pack_value(times_ns[0] - last_ns, &large);
	for (size_t start = 1; start < count; start += BLOCK) {
		size_t end = block_end(start, count);
		if (end - start == BLOCK && pack_small_steps(times_ns + start - 1, bytes + start))
			continue;
		for (size_t i = start; i < end; i++)
			bytes[i] = pack_value(times_ns[i] - times_ns[i - 1], &large);
	}
	large_column->size = large - large_column->bytes;
	columns[EVENT_COLUMN_STEPS].size += count;
}

void event_encoder_add(struct event_encoder *encoder, const struct event_batch *batch)
{
	while (encoder->last_times_ns.count <= batch->thread.index)
		VEC_PUSH(&encoder->last_times_ns, 0);
	uint64_t *last_ns = &encoder->last_times_ns.items[batch->thread.index];
	buffer_varint(&encoder->columns[EVENT_COLUMN_SPANS], batch->thread.index);
	buffer_varint(&encoder->columns[EVENT_COLUMN_SPANS], batch->count);
	encode_codes(batch->codes, batch->count, encoder->columns);
	encode_times(*last_ns, batch->times_ns, batch->count, encoder->columns);
	*last_ns = batch->times_ns[batch->count - 1];
	for (size_t i = 0; i < batch->detail_count; i++)
		detail_encode(&encoder->history, batch->thread, &batch->details[i],
			      encoder->columns);
}

void event_encoder_drain(struct event_encoder *encoder, struct chunk_builder *builder)
{
	static const enum column_content contents[EVENT_COLUMN_COUNT] = {
		[EVENT_COLUMN_SPANS] = CONTENT_PATTERNS,
		[EVENT_COLUMN_CODES] = CONTENT_PATTERNS,
		[EVENT_COLUMN_LARGE_CODES] = CONTENT_PATTERNS,
		[EVENT_COLUMN_STEPS] = CONTENT_NOISE,
		[EVENT_COLUMN_LARGE_STEPS] = CONTENT_NOISE,
		[EVENT_COLUMN_DETAIL_IDS] = CONTENT_PATTERNS,
		[EVENT_COLUMN_DETAIL_BYTES] = CONTENT_PATTERNS,
		[EVENT_COLUMN_DETAIL_SERIALS] = CONTENT_PATTERNS,
		[EVENT_COLUMN_DETAIL_COUNTS] = CONTENT_NOISE,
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
	detail_history_release(&encoder->history);
}

/// Returns `limit` for a value that is missing or too large.
static inline uint64_t get_large(struct cursor *large, uint64_t limit)
{
	uint64_t excess;
	if (!cursor_varint(large, &excess) || excess >= limit - LARGE_VALUE)
		return limit;
	return LARGE_VALUE + excess;
}

static inline uint64_t get_value(uint8_t byte, struct cursor *large, uint64_t limit)
{
	return LIKELY(byte < LARGE_VALUE) ? byte : get_large(large, limit);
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
	// A copy, which the compiler knows that no time overwrites.
	struct cursor rest = *large;
	for (size_t i = 0; i < bytes.size; i++) {
		time_ns += get_value(bytes.bytes[i], &rest, MAX_TIME_NS);
		all_times |= time_ns;
		decoder->times_ns[i] = time_ns;
	}
	*large = rest;
	thread->time_ns = time_ns;
	return all_times >= MAX_TIME_NS ? "has a time that runs backwards or past two years" : NULL;
}

static size_t count_details(struct cursor codes)
{
	size_t count = 0;
	size_t start = 0;
	for (; start + BLOCK <= codes.size; start += BLOCK) {
		uint8_t in_block = 0;
		for (size_t i = 0; i < BLOCK; i++)
			in_block += codes.bytes[start + i] == EVENT_DETAIL;
		count += in_block;
	}
	for (size_t i = start; i < codes.size; i++)
		count += codes.bytes[i] == EVENT_DETAIL;
	return count;
}

static const char *decode_details(struct event_decoder *decoder, struct cursor codes,
				  struct cursor *columns, const struct profile *profile)
{
	decoder->details.count = 0;
	if (!memchr(codes.bytes, EVENT_DETAIL, codes.size))
		return NULL;
	size_t count = count_details(codes);
	VEC_RESERVE(&decoder->details, count);
	if (!details_decode(&decoder->history, decoder->thread, columns, profile, count,
			    decoder->details.items))
		return "has a message, a counter or a team that is not valid";
	decoder->details.count = count;
	return NULL;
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
	if (!problem)
		problem = decode_details(decoder, codes, columns, profile);
	if (problem)
		return problem;

	decoder->span_left -= count;
	table->row_count -= count;
	*out = (struct event_batch){
		.thread = decoder->thread,
		.count = count,
		.codes = decoder->codes,
		.times_ns = decoder->times_ns,
		.detail_count = decoder->details.count,
		.details = decoder->details.items,
	};
	return NULL;
}

void event_decoder_release(struct event_decoder *decoder)
{
	vec_release(&decoder->threads);
	vec_release(&decoder->details);
	detail_history_release(&decoder->history);
}
