/// Follows an interrupted thread's stack to the innermost line in scope. The rules come from
/// hotseat, which is asked for those that are missing and is never waited for.
#pragma once

#include <sys/ucontext.h>

#include "wire/causal.h"

struct location {
	enum causal_place place;
	/// For CAUSAL_IN_SCOPE. It is below CAUSAL_MAX_LINES.
	uint32_t line;
	/// The index of that piece of the line among the session's ranges.
	uint32_t range;
	/// The thread is in a library's loop that waits for another thread.
	bool is_spinning;
};

/// Never faults, whatever the registers and the rules are.
struct location walk_to_line(const struct causal_process *process, const mcontext_t *registers);
