/// Splits a long computation between two threads: the caller writes records, and a second thread
/// takes them in order. With few records, or one CPU, no thread is started and the caller does
/// both.
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "base/buffer.h"

/// Takes whole records, laid end to end.
typedef void relay_consumer(void *context, const uint8_t *records, size_t size_bytes);

struct relay;

struct relay *relay_new(relay_consumer *consume, void *context);
/// Returns the buffer to append the next record to, valid until the next call. A record's size is a
/// multiple of 8, so each is aligned to that.
struct buffer *relay_next(struct relay *relay);
/// Waits until every record has been taken, and frees the relay.
void relay_finish(struct relay *relay);

static inline size_t relay_round_up(size_t size_bytes)
{
	return (size_bytes + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
}

// A record's cache lines were last used by the other thread. Where that runs on another die, each
// takes hundreds of cycles to come over, so both sides ask for theirs well before they need them.
enum {
	RELAY_LINE_BYTES = 64,
	RELAY_LEAD_BYTES = 2048
};

/// For the consumer to call as it takes `size_bytes` at `place`.
static inline void relay_read_ahead(const void *place, size_t size_bytes)
{
	for (size_t offset = 0; offset < size_bytes; offset += RELAY_LINE_BYTES)
		__asm__ volatile("prefetcht0 %c1(%0)" ::"r"((const char *)place + offset),
				 "i"(RELAY_LEAD_BYTES));
}

/// For the caller to call as it writes them.
static inline void relay_write_ahead(const void *place, size_t size_bytes)
{
	for (size_t offset = 0; offset < size_bytes; offset += RELAY_LINE_BYTES)
		__asm__ volatile("prefetchw %c1(%0)" ::"r"((const char *)place + offset),
				 "i"(RELAY_LEAD_BYTES));
}
