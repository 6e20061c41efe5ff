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

struct calibration_request {
	/// About how many of the program's threads take turns.
	uint64_t thread_count;
	bool with_perf_events;
	/// If so, no more than a few threads are started beside it.
	bool program_goes_on;
};

/// It is measured if the cache does not have it, which takes about a second at most. Where many
/// threads cannot be timed, it gives the costs for a few, with wider intervals. The calling thread
/// must have no perf events that others would inherit.
MUST_CHECK struct error *calibration_get(struct calibration_request request,
					 struct calibration *out);
