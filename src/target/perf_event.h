/// The events that can be sampled, and opening them.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct event_kind {
	/// Also the name of its metric.
	const char *name;
	const char *unit;
	uint32_t type;
	uint64_t config;
	/// It only ever happens in the kernel, and so counts nothing without the right to sample
	/// there.
	bool needs_kernel;
};

/// The default event. It is the only one that can be sampled without perf events.
const struct event_kind *event_cpu_time(void);
/// Accepts perf's names too.
MUST_CHECK struct error *event_find(const char *name, const struct event_kind **out);

/// An event that is sampled once in `period`. A zeroed one is none.
struct periodic_event {
	const struct event_kind *kind;
	uint64_t period;
};

/// Whether this machine lets us sample the event in our own user code.
bool event_can_be_sampled(struct periodic_event event);

typedef VEC(int) cpu_list;

/// Appends the CPUs that are online.
void perf_list_cpus(cpu_list *out);
/// The attribute's `config` for one CPU. Hybrid processors have a PMU for each type of core.
uint64_t perf_config_for_cpu(const struct event_kind *event, int cpu);

/// Returns a descriptor, or -1 with errno set. `tid` 0 is the calling thread.
int perf_open(const struct perf_event_attr *attribute, pid_t tid, int cpu);
/// The same for events that each CPU has. With hundreds of CPUs they would use up the usual limit
/// on descriptors, which the program must inherit as it is, so they get numbers beyond it.
int perf_open_aside(const struct perf_event_attr *attribute, pid_t tid, int cpu);
/// Explains the errno of a perf_open() that failed, and what would make it work.
MUST_CHECK struct error *perf_open_error(const struct event_kind *event);

/// For an event on each thread. Programs that are started afterwards inherit the limit.
void perf_raise_descriptor_limit(void);

/// On a machine where no thread has had a perf event for a second, opening one sleeps for 10 to 20
/// ms (kernel/events/core.c, account_event). This lets that time pass in the background.
void perf_warm_up(void);
