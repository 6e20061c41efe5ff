/// The translator's part of a thread, and where translated code finds it behind gs.
#pragma once

#include "thread.h"
#include "wire/count.h"

struct block;
struct simulator;

struct thread_state {
	struct thread thread;

	/// The program's values of the registers that translated code borrows.
	uint64_t spilled_rax;
	uint64_t spilled_other;
	uint64_t spilled_rdx;
	/// The program's status flags: LAHF's byte above SETO's.
	uint32_t saved_flags;
	/// The innermost struct count_open_call, in bytes from the first slot.
	uint32_t top_frame;
	/// What the stack pointer was before it was last loaded from memory.
	uint64_t stack_before_load;
	/// The count register before a `rep` instruction.
	uint64_t rounds_before;
	/// The struct exit by which the thread left the cache, for cache_data_at(), or 0.
	uint32_t exit_offset;

	/// The block that the thread is about to go on with, in the middle of a tree. That block's
	/// ancestors have run, and are not counted yet.
	struct block *resume;
	/// The key of the stack that the thread parked last (stacks.h).
	uint64_t last_parked;

	/// The same for the stack that it last left to make a call on another.
	uint64_t parked_by_call;
	/// The same for the code that a handler on a higher stack interrupted, or 0.
	uint64_t parked_by_signal;
	/// The stack pointer under which those calls are open meanwhile.
	uint64_t above_handler;

	/// For the simulators' log (simulate/log.h): where the record that is being written starts,
	/// the registers that its code borrows, and the indices of a gather.
	int64_t log_cursor;
	uint64_t log_spills[2];
	uint64_t log_indices[8];
	struct simulator *simulator;

	uint32_t area;
	uint32_t number;
	struct count_thread *record;
	struct thread_state *next_free;
};

enum {
	/// For each place on the stack, where in the cache the last call from there would return
	/// to.
	RETURN_TABLE_OFFSET = 1 << 16,
	RETURN_TABLE_BYTES = 1 << 23,
	RETURN_TABLE_MASK = RETURN_TABLE_BYTES - sizeof(uint64_t),
	LOG_OFFSET = RETURN_TABLE_OFFSET + RETURN_TABLE_BYTES,
	LOG_BYTES = 1 << 23,
	SLOTS_OFFSET = LOG_OFFSET + LOG_BYTES,
};

_Static_assert(sizeof(struct thread_state) <= RETURN_TABLE_OFFSET, "");

#define STATE_OFFSET(field) ((uint32_t)offsetof(struct thread_state, field))

static inline struct thread_state *state_of(struct thread *thread)
{
	return (struct thread_state *)thread;
}

static inline uint64_t *state_slots(struct thread_state *state)
{
	return (uint64_t *)((char *)state + SLOTS_OFFSET);
}

/// A slot's offset from gs.
static inline uint32_t slot_offset(uint32_t slot)
{
	return SLOTS_OFFSET + slot * (uint32_t)sizeof(uint64_t);
}
