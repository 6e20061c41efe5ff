/// Replays a thread's log. See also simulation.h.
#pragma once

#include "simulate/simulator.h"

/// Replays what is left, and starts the log again. The thread must not be within a tree.
void replay_rewind(struct thread_state *state);

// The steps of a pass. Compiled code gives them constants, which spares it reading the path.

void replay_fetch(struct simulator *simulator, uint32_t slot, uint64_t address,
		  uint32_t size_bytes);
void replay_read(struct simulator *simulator, uint32_t slot, uint64_t address, uint32_t size_bytes);
void replay_write(struct simulator *simulator, uint32_t slot, uint64_t address,
		  uint32_t size_bytes);
void replay_branch(struct simulator *simulator, uint32_t slot, uint64_t address, bool is_taken);
void replay_indirect(struct simulator *simulator, uint32_t slot, uint64_t target, uint64_t address);
/// `slot` is the edge's.
void replay_call(struct thread_state *state, uint32_t slot, uint64_t stack_pointer,
		 uint32_t frame_slot);
void replay_return(struct thread_state *state, uint64_t stack_pointer);
