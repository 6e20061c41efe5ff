/// A stop restarts epoll_wait() with its whole timeout, so a series of stops would hold up an event
/// loop's timers until the series ends. Nothing says how long the call had waited before the first
/// stop, but the time from then on is taken off.
#pragma once

#include "target/memory_map.h"
#include "target/thread_stop.h"

/// Whether timed_wait_shorten() is of use for a thread in this system call.
bool timed_wait_is_call(long system_call);
/// Call it once for each stop. The call never times out early. `map` may be empty, and then nothing
/// is done.
void timed_wait_shorten(const struct stopped_thread *thread, const struct memory_map *map);
