/// Replays a thread's log. See also simulation.h.
#pragma once

#include "translate/state.h"

/// Replays what is left, and starts the log again. The thread must not be within a tree.
void replay_rewind(struct thread_state *state);
