/// The open calls of a thread, from which inclusive costs come.
///
/// Each function has one struct count_open_call in each thread, and the open ones form a list. A
/// call of a function that is open adds nothing, so recursion is counted once and takes no room.
/// A call ends once the stack pointer has passed its return address, whatever moved it there.
#pragma once

#include "translate/emit.h"

void frames_init(void);
void frames_start_thread(struct thread_state *state);

/// Defines a struct count_open_call, and returns its first slot.
uint32_t frames_add(void);

/// Compares rsp with the place of the innermost call's return address. It overwrites rcx.
void frames_emit_compare(struct code *code);

// These two emit nothing while the simulation is on, whose replay does their work.

/// Opens a call whose return address is at rsp. It overwrites rax and the flags.
/// Unless the call is recursive, `stub_instructions` are added to the slot after `cost_slot`.
void frames_emit_open(struct code *code, uint32_t frame_slot, uint32_t cost_slot,
		      unsigned stub_instructions);
/// Closes the calls whose return addresses are at rsp or below. It overwrites rax, rcx and the
/// flags.
void frames_emit_close(struct code *code);

/// A call that is open, or is to be.
struct frame {
	/// Where its return address is.
	uint64_t stack_pointer;
	uint32_t frame_slot;
	uint32_t cost_slot;
};

/// The stack pointer of a call that never returns.
#define FRAME_NEVER_RETURNS (UINT64_MAX - 1)

void frames_open(struct thread_state *state, struct frame frame);
/// Gives the open calls, from the innermost if `*frame` is zeroed. Returns false after the last.
bool frames_next(struct thread_state *state, struct frame *frame);
/// Closes the calls whose return addresses are below `stack_pointer`, and says if there were any.
bool frames_close_below(struct thread_state *state, uint64_t stack_pointer);
