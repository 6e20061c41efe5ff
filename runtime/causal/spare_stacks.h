/// Stacks for signals where the starts of threads cannot be seen. A thread gets one at its first
/// tick, so only that tick needs room on the thread's own stack.
#pragma once

#include <stdint.h>
#include <sys/ucontext.h>

void spare_stacks_start(void);
/// Does nothing unless they have been started and the thread has no such stack. `thread` is its
/// index in the session's.
void spare_stacks_lend(uint32_t thread, ucontext_t *context);
