/// The routines of switch.S: what C cannot say about registers, stacks and interruptions.
#pragma once

/// From switch_syscall(). No system call returns this.
#define SYSCALL_POSTPONED (-4096)

#ifndef __ASSEMBLER__

#include "thread.h"

/// Gives the processor the current thread's registers and jumps to `entry`. Returns when the
/// translated code jumps to switch_exit(), or at once, with EXIT_SIGNAL, if a signal is waiting.
void switch_enter(const void *entry);
void switch_exit(void);

/// Makes a system call, unless a signal is waiting, arrives before the call has begun, or makes
/// the kernel restart it. Then the result is SYSCALL_POSTPONED.
long switch_syscall(long number, const uint64_t arguments[6]);
/// A signal handler that finds the thread from the first label up to the second sends it to the
/// third.
extern const char switch_syscall_check[], switch_syscall_done[], switch_syscall_postpone[];

/// Copies bytes and returns true. A handler that finds a fault at the first label sends the thread
/// to the second, which returns false.
bool switch_copy(void *to, const void *from, size_t size_bytes);
extern const char switch_copy_access[], switch_copy_failed[];

/// Calls clone or clone3 with arguments that name a new stack. The child runs `start(thread)`.
long switch_clone(long number, const uint64_t arguments[6], void (*start)(struct thread *),
		  struct thread *thread);

/// Clears *in_use and ends the thread, without touching the stack in between.
_Noreturn void switch_end_thread(_Atomic bool *in_use, long status);

/// Where the engine's signal handler returns to.
void switch_signal_return(void);
/// Has the kernel load a signal frame's context.
_Noreturn void switch_to_context(const void *context);

#endif
