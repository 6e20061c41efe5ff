/// Turns the replay of frequent paths into machine code, without loops for the processor to
/// mispredict. That code only handles hits that a cache's hints find and branches that change no
/// prediction, and calls the models for all else.
#pragma once

#include "simulate/path.h"
#include "simulate/simulator.h"

/// By an edge's slot: where its path's code is, or 0.
extern uint32_t *compiled_paths;

void compile_init(void);

/// Compiles a path if it can be. The code serves every thread, whichever `simulator` belongs to.
void compile_path(const struct simulator *simulator, const struct path *path);

/// Replays records from `words` on, and returns the first one whose edge has no code.
uint64_t *compiled_replay(struct thread_state *state, uint64_t *words);
