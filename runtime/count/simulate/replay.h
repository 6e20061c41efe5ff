/// Replays a thread's log. See also simulation.h.
#pragma once

#include "simulate/path.h"
#include "simulate/simulator.h"

/// Replays what is left, and starts the log again. The thread must not be within a tree.
void replay_rewind(struct thread_state *state);

// The steps of a pass.

void replay_fetch(struct simulator *simulator, const struct fetch *fetch);
void replay_access(struct simulator *simulator, const struct access *access, uint64_t address);
void replay_branch(struct simulator *simulator, const struct branch *branch);
void replay_indirect(struct simulator *simulator, const struct path *path, uint64_t target);
/// Opens the call that a path's edge makes, or closes those that its return ends.
void replay_call_or_return(struct thread_state *state, const struct path *path,
			   uint64_t stack_pointer);
