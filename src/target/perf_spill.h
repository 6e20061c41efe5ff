/// Records that have been moved out of a perf ring, and wait in memory for its one reader. Several
/// threads may move them. Any of those can lose its CPU for long, so none copies or allocates while
/// it holds a lock that the others need.
#pragma once

#include <stdatomic.h>

#include "target/perf_ring.h"

/// One thread's memory for that. It is used from its start again whenever all of it has been read.
struct spill_space {
	uint8_t *bytes;
	size_t size_bytes;
	size_t used_bytes;
	atomic_size_t unread_blocks;
};

struct perf_spill *perf_spill_new(void);
/// The spaces must still be there.
void perf_spill_free(struct perf_spill *spill);

/// Moves the ring's records to its spill, if the space has room for them.
void perf_spill_move(struct perf_ring *ring, struct spill_space *space);

/// As perf_ring_refresh(), perf_ring_peek() and perf_ring_drop(), which call these.
void perf_spill_refresh(struct perf_ring *ring);
bool perf_spill_peek(struct perf_spill *spill, struct perf_record *out);
void perf_spill_drop(struct perf_spill *spill, const struct perf_record *record);
