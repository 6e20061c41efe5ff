/// What a switch costs on this machine, and what watching adds to it.
#pragma once

#include "base/error.h"
#include "sched/switch_ring.h"

struct calibration {
	/// How many threads took turns.
	uint64_t thread_count;
	/// The CPU time of one switch.
	struct estimate switch_ns[SWITCH_KIND_COUNT];
	/// What records add to that, and what a running timer adds to both. 0 without perf events.
	double record_ns[SWITCH_KIND_COUNT];
	double timer_ns[SWITCH_KIND_COUNT];
	double sample_ns;
	/// Other programs shared the CPU.
	bool was_busy;
	/// By clock_now_ns().
	uint64_t time_ns;
};

/// For a program in which about so many threads take turns. It is measured if the cache does not
/// have it, which takes about half a second. The calling thread must have no perf events that
/// others would inherit.
MUST_CHECK struct error *calibration_get(uint64_t thread_count, bool with_perf_events,
					 struct calibration *out);
