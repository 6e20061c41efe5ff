/// Times threads of our own that do nothing but take turns.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/sched_costs.h"

/// How the threads are watched meanwhile.
enum ring_watch {
	RING_UNWATCHED,
	/// With a record of each switch.
	RING_RECORDED,
	/// Also with a timer for each thread, which the kernel stops and starts at each switch.
	RING_TIMED,
	RING_WATCH_COUNT,
};

struct ring_plan {
	enum switch_kind kind;
	enum ring_watch watch;
	/// At least 2. Switches to an idle CPU have a number of their own.
	size_t thread_count;
	uint64_t duration_ns;
	/// By clock_now_ns(), or 0 for none. The threads stop then, however little they have timed.
	uint64_t deadline_ns;
};

struct ring_result {
	uint64_t cpu_ns;
	uint64_t voluntary;
	uint64_t involuntary;
	uint64_t elapsed_ns;
};

/// Returns false if the threads cannot be started or watched.
bool switch_ring_run(struct ring_plan plan, struct ring_result *out);
/// Measures by how long a sample holds up a thread. Returns false if none can be taken.
bool switch_ring_time_sample(double *out_ns);
