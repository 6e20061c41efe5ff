/// Stops all the threads of one process together, under ptrace.
#pragma once

#include "sample/state.h"
#include "target/supervisor.h"

/// As sampler_pause(). Threads that stop too late are left to the sampler's loop to resume.
const char *pause_process(struct sampling *sampling, struct supervisor *supervisor, pid_t pid,
			  struct pause_action action);
