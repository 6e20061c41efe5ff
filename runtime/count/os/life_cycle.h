/// The system calls that make and end threads and processes. They may return SYSCALL_POSTPONED.
#pragma once

#include "thread.h"
#include "wire/count.h"

/// The arguments are in the order of clone(). fork() and vfork() are special cases.
long syscall_clone(struct thread *thread, const uint64_t *arguments);
long syscall_clone3(struct thread *thread, uint64_t address, uint64_t size);
long syscall_exit(struct thread *thread, long status);
long syscall_exit_group(struct thread *thread, long status);

/// Tells the translator that the image is about to end, unless the thread only borrows it.
void life_cycle_finish(struct thread *thread, enum count_ending ending);
