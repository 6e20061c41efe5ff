/// Finds the threads of a program that are blocked in a system call that may wait for the outside
/// world: any but those that wait only for another thread or process.
#pragma once

#include "causal/engine.h"
#include "causal/experimenter.h"

/// Start with a zeroed one.
struct outside_waits {
	pid_list threads;
	/// By clock_now_ns().
	uint64_t next_listing_ns;
	uint64_t next_look_ns;
};

/// Appends the threads. Returns false, without looking, where that keeps the looks to a small share
/// of one CPU.
bool outside_waits_look(struct outside_waits *waits, struct engine *engine,
			waiting_thread_list *out);
void outside_waits_release(struct outside_waits *waits);
