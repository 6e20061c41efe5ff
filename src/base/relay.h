/// Splits a long computation between two threads: the caller writes records, and a second thread
/// takes them in order. With few records, or one CPU, no thread is started and the caller does
/// both.
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "base/scope.h"

/// Takes whole records, laid end to end.
typedef void relay_consumer(void *context, const uint8_t *records, size_t size_bytes);

struct relay;

struct relay *relay_new(relay_consumer *consume, void *context);
/// Returns room for the next record, valid until the next call. The size is a multiple of 8, and
/// the room is aligned to that.
void *relay_add(struct relay *relay, size_t size_bytes);
/// Waits until every record has been taken, and frees the relay.
void relay_finish(struct relay *relay);

static inline size_t relay_round_up(size_t size_bytes)
{
	return (size_bytes + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
}
