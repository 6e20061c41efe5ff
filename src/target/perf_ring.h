/// One CPU's buffer of perf records. It belongs to an event of hotseat's own that never fires, so
/// it outlasts any of the events that write to it.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

/// All events that share a ring use this clock, which is clock_now_ns()'s.
#define PERF_CLOCK CLOCK_MONOTONIC

struct perf_spill;

/// A zeroed ring is closed.
struct perf_ring {
	/// Readable once `wake_bytes` are waiting.
	int fd;
	struct perf_event_mmap_page *control;
	size_t size_bytes;
	uint64_t head;
	uint64_t tail;
	/// Holds a record that runs over the end of the ring.
	struct buffer joined;
	/// NULL unless other threads may empty the ring.
	struct perf_spill *spill;
};

struct perf_record {
	struct perf_event_header header;
	struct cursor body;
};

/// `size_bytes` is a power of two. Returns false with errno set: ENOMEM if the kernel refuses to
/// lock that much memory.
MUST_CHECK bool perf_ring_open(int cpu, size_t size_bytes, size_t wake_bytes,
			       struct perf_ring *out);
void perf_ring_release(struct perf_ring *ring);

/// Takes note of the records written so far.
void perf_ring_refresh(struct perf_ring *ring);
/// Gives the oldest of those, which stays valid until it is dropped.
bool perf_ring_peek(struct perf_ring *ring, struct perf_record *out);
/// Hands the oldest record's room back to the kernel.
void perf_ring_drop(struct perf_ring *ring, const struct perf_record *record);

// For those who take records in bulk. Positions only grow.

uint64_t perf_ring_head(const struct perf_ring *ring);
/// `size` is at most the ring's.
void perf_ring_copy(const struct perf_ring *ring, uint64_t position, size_t size, uint8_t *out);
void perf_ring_hand_back(struct perf_ring *ring, uint64_t tail);
