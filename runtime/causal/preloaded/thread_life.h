/// Has all of a thread's work slowed, which matters in one that lives for a millisecond or so.
#pragma once

#pragma GCC visibility push(hidden)

/// Waits until hotseat sends ticks to the calling thread, for 2 ms at most.
void thread_life_begin(void);
/// Makes up for the tick that will not come.
void thread_life_end(void);

#pragma GCC visibility pop
