/// Picks some of the CPUs that a program may use.
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#define SYSTEM_CPU_FOLDER "/sys/devices/system/cpu"

struct cpu_choice {
	cpu_set_t cpus;
	/// Some of them are hardware threads of one core.
	bool shares_cores;
};

/// Picks `count` of `allowed`, on as many cores as possible by the topology in `cpu_folder`. The
/// last come first, as the first CPU takes most interrupts.
struct cpu_choice cpu_choose(const char *cpu_folder, const cpu_set_t *allowed, size_t count);
