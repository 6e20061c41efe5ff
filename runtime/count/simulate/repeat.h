/// Replays string instructions with a `rep` prefix, each as the loop that it stands for.
#pragma once

#include "simulate/simulator.h"

/// `words` is the record of the pass that ran `block`.
void repeat_replay(struct simulator *simulator, const struct block *block, const uint64_t *words);
