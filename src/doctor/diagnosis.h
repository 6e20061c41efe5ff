/// Which of hotseat's commands work on this machine, and what stands in the way of the others.
#pragma once

#include "base/condition.h"

/// Something that a command does only if a check holds.
struct lack {
	/// Static, and fit to follow "without".
	const char *feature;
	const char *check;
};

struct command_verdict {
	const char *name;
	/// The check that keeps it from working, or NULL.
	const char *obstacle;
	VEC(struct lack) lacks;
};

struct diagnosis {
	condition_list checks;
	VEC(struct command_verdict) commands;
};

/// Takes a second or two. `out` starts zeroed.
void diagnosis_make(struct diagnosis *out);
bool diagnosis_all_work(const struct diagnosis *diagnosis);
void diagnosis_release(struct diagnosis *diagnosis);
