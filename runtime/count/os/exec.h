/// execve() and execveat(): the process executes a new engine, which loads the program. What the
/// engine cannot run is left to the kernel, and noted as uncounted.
#pragma once

#include "thread.h"

/// The arguments are in the order of execveat(). May return SYSCALL_POSTPONED.
long syscall_exec(struct thread *thread, const uint64_t *arguments);
