/// Watches for the few calls after which a tick could harm the process, and takes it out of the
/// experiments first.
#pragma once

#include <stddef.h>

#include "wire/causal.h"

/// Looks up the C library's functions. Later an allocator may call one while it holds a lock, and
/// dlsym() may allocate.
void guards_start(void);
/// For guard_entries.S. Takes a function's first six arguments, and returns where to go on.
void *guards_check(size_t function_index, const long *arguments);

/// Returns once no more ticks will come, to this process or to those that it forks.
void guards_withdraw(enum causal_hazard hazard);
/// True if the process has a seccomp filter of its own, so that we must make no system call.
bool guards_is_confined(void);
