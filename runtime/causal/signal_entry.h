/// The handler of CAUSAL_SIGNAL, and the two functions that it chooses between.
#pragma once

#include <signal.h>

#pragma GCC visibility push(hidden)

void signal_entry(int number, siginfo_t *info, void *context);
void signal_return(void);

/// For a signal from one of hotseat's events.
void tick_take(int number, const siginfo_t *info, ucontext_t *context);
/// For any other. Does what would have been done without us, or returns the handler that does.
void *signal_pass_on(const ucontext_t *context);

#pragma GCC visibility pop
