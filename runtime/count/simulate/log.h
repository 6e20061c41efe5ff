/// The layout of a thread's log. A record is a run of 64-bit *words*, and the blocks of a tree
/// know at which of them to store, since the path to each block is fixed.
#pragma once

#include "translate/state.h"

enum {
	/// The slot of the edge that ended the pass. The replay makes it 0, so that it can stand
	/// for the register of an address that has none.
	WORD_EDGE,
	WORD_ZERO = WORD_EDGE,
	/// After a call, or before a return.
	WORD_STACK_POINTER,
	FIRST_FREE_WORD,
};

/// No edge has this slot, so it stops compiled code at the end of the log.
#define NO_EDGE 0

/// The cursor rises from here, and the log is full once it is not negative. The second-level cache
/// of the real processor holds this much, and a shorter log changes between the two codes too
/// often.
#define LOG_START INT64_C(-131072)
/// From gs, where the cursor is 0. What follows is for the one record that overruns.
#define LOG_END_OFFSET ((uint32_t)(LOG_OFFSET - LOG_START))
#define MOST_RECORD_WORDS ((LOG_BYTES + LOG_START) / (int64_t)sizeof(uint64_t))

static inline uint64_t *log_words(struct thread_state *state, int64_t cursor)
{
	return (uint64_t *)((char *)state + LOG_END_OFFSET + cursor);
}
