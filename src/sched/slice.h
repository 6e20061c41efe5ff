/// One stay of a thread on a CPU.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// Why a thread was off the CPU before a slice.
enum absence {
	/// The thread is new, or its last switch was not seen.
	ABSENCE_UNKNOWN,
	ABSENCE_BLOCKED,
	/// Or it yielded: the kernel's records do not tell these apart.
	ABSENCE_PREEMPTED,
};

struct slice {
	/// Counted within the thread.
	uint64_t number;
	/// When the thread was switched in, by clock_now_ns().
	uint64_t start_ns;
	int cpu;

	/// What went before it.
	enum absence absence;
};
