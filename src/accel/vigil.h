/// Waiting that ends early when the process does, or when the job is called off.
#pragma once

#include <signal.h>

#include "accel/state.h"

struct vigil {
	const struct accel_state *state;
	/// Set by a signal handler.
	const volatile sig_atomic_t *is_cancelled;
};

/// Fails if the job cannot go on.
MUST_CHECK struct error *vigil_check(const struct vigil *vigil);
MUST_CHECK struct error *vigil_sleep(const struct vigil *vigil, uint64_t duration_ns);
