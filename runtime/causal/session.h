/// This process's part in the experiments.
#pragma once

#include "wire/causal.h"

/// NULL until the process has joined.
extern struct causal_session *session __attribute__((visibility("hidden")));

/// Attaches the segment, and takes over CAUSAL_SIGNAL. hotseat sends no tick before that.
bool session_join(int32_t segment);
/// Puts our handler in front of one that has displaced it.
void session_take_signal(void);
