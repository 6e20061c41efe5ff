/// The time slices of hotseat's own threads, and of the programs that they start.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// The longest that the kernel accepts.
#define LONGEST_SLICE_NS UINT64_C(100000000)

/// The calling thread's. 0 before Linux 6.12.
uint64_t scheduling_slice_ns(void);
/// Sets it for the calling thread and for the children that it starts from now on. Returns false if
/// that had no effect: before Linux 6.12, or under a policy other than the normal and batch ones.
bool scheduling_set_slice(uint64_t slice_ns);

/// Asks for short time slices for the calling thread, with which Linux 6.12 and later run it soon
/// after it wakes, however many threads are runnable. It needs no privilege, and gives the thread
/// no more CPU time. Children inherit it.
void scheduling_ask_for_quick_wakeups(void);
