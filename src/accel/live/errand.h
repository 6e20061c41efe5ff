/// Runs a change to another process in a child of ours, which finishes it even if we are killed or
/// suspended. Otherwise a thread could be left with the EINTR that its stop caused, or stay
/// stopped.
#pragma once

#include "base/error.h"
#include "target/process_pause.h"

struct errand {
	/// A file that is locked from before the child starts until it has answered.
	const char *lock_path;
	/// Runs in the child, which has none of our descriptors.
	struct error *(*run)(void *context, struct pauser *pauser);
	void *context;
	/// Plain data that `run` changes, and that is copied back.
	void *result;
	size_t result_bytes;
};

MUST_CHECK struct error *errand_run(const struct errand *errand);
