/// Tries each thing that hotseat's commands need of the machine, on hotseat's own process or a
/// child.
#pragma once

#include "base/error.h"

enum probe {
	PROBE_INSTALLATION,
	PROBE_LLVM,
	PROBE_CLANG,
	PROBE_FLANG,
	PROBE_SHARED_MEMORY,
	PROBE_PERF_EVENTS,
	PROBE_KERNEL_SAMPLES,
	PROBE_HARDWARE_COUNTERS,
	PROBE_BREAKPOINTS,
	PROBE_PTRACE,
	PROBE_ATTACH,
	PROBE_LONG_SLICES,
	PROBE_BOLT,
	PROBE_OTF2,
	PROBE_COUNT,
};

/// Its name in the JSON.
const char *probe_name(enum probe probe);
/// What holds if it succeeds, in lower case.
const char *probe_finding(enum probe probe);
/// An error always has a hint, which is the remedy.
MUST_CHECK struct error *probe_run(enum probe probe);
