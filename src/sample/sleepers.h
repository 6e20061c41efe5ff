/// Reads the stacks of blocked threads and parked goroutines where they lie. It stops nothing and
/// opens no perf event, so it can run beside another tracer.
#pragma once

#include "sample/sample.h"

struct sleepers;

struct sleeper {
	/// Innermost first. Modules are for sleepers_module().
	const code_location_list *frames;
	/// How many it stands for: of very many, only some are read at each look.
	uint64_t weight;
};

/// The sleeper is valid during the call only.
struct sleeper_sink {
	void (*take)(void *context, const struct sleeper *sleeper);
	void *context;
};

struct sleepers *sleepers_new(void);
void sleepers_free(struct sleepers *sleepers);
DEFINE_RELEASE(sleepers, sleepers_free)

/// Looks once at the processes. Returns how long to wait before the next look: a
/// random time, so as not to fall in step with the program, that keeps the cost near 1 %.
uint64_t sleepers_look(struct sleepers *sleepers, const pid_list *pids, struct sleeper_sink sink);
const struct sampled_module *sleepers_module(const struct sleepers *sleepers, uint32_t index);
