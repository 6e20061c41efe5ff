/// Does for the program what the kernel does on the way to a signal handler and back. The frames
/// are the kernel's, so handlers can read and change them, and unwinders can walk through them.
#pragma once

#include "thread.h"

/// Acts on the waiting signal: enters its handler, drops it, or ends the process.
void signal_deliver(struct thread *thread);

/// Makes a fault wait, which the engine found on the processor's behalf. Does nothing if another
/// signal is waiting.
void signal_raise_fault(struct thread *thread, int number, int code, uint64_t address);

/// The system call rt_sigreturn(). It stays due if a signal has to be delivered first.
void signal_return(struct thread *thread);
