/// Gives each thread a stack for signals. The kernel puts kilobytes of registers there at each
/// tick, for which a coroutine's stack, or a thread's that is nearly full, has no room.
#pragma once

/// For the calling thread, and those that pthread_create() starts from now on.
void stacks_start(void);
