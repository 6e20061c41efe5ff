/// Counts how often an instruction runs, in a debug register of the processor. It changes nothing
/// in the process, needs no privilege, and ends with hotseat. A hit costs a trap into the kernel.
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/vec.h"
#include "target/proc.h"

enum {
	/// What one thread can have at a time.
	BREAKPOINT_MOST = 4
};

/// A trap takes a few microseconds. With less CPU time than this between two, it bends a
/// measurement, and with less than the next it is most of what would be measured.
#define BREAKPOINT_COSTLY_GAP_NS (80 * NS_PER_US)
#define BREAKPOINT_LEAST_GAP_NS (10 * NS_PER_US)

/// A zeroed one counts nothing.
struct breakpoint {
	VEC(int) fds;
};

/// Counts in the threads of a process, and in the threads and processes that those start, until
/// they call exec. The error's system_code is ENOSPC if there is no register left.
MUST_CHECK struct error *breakpoint_open(pid_t pid, uint64_t runtime_addr, struct breakpoint *out);
/// The hits so far, those of ended threads included.
uint64_t breakpoint_count(const struct breakpoint *breakpoint);
void breakpoint_release(struct breakpoint *breakpoint);

/// How many breakpoints a thread has, inherited ones included, or -1 if that cannot be told.
int breakpoint_registers_in_use(pid_t tid);
