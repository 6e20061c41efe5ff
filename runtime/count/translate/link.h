/// Finishes an exit that a thread took to the engine, and links it so that the next one need not.
/// It needs the lock.
#pragma once

#include "translate/block.h"

/// Leaves the thread's registers and `pc` as the program's, at the exit's target.
void link_exit(struct thread_state *state, struct exit *exit);

/// Counts a call that no instruction made, to the thread's `pc`.
void link_enter_from_outside(struct thread_state *state, enum count_edge_kind kind,
			     uint64_t stack_pointer);
