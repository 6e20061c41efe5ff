/// The part of the delays that is made outside the handler.
#pragma once

#include "wire/causal.h"

/// Delays the calling thread, which is about to end, for its work since its last tick.
void tick_settle_up(struct causal_thread *thread) __attribute__((visibility("hidden")));
