/// Runs a command so that every compiler it starts, by whatever path, becomes `hotseat cc`.
#pragma once

#include "capture/journal.h"

struct capture_outcome {
	/// The command ran to its end, so `status` holds even if an error came with it.
	bool has_run;
	/// As the shell would give it.
	int status;
	/// The error that came with this outcome is about starting the user's command.
	bool failed_to_start;
};

/// `summary` starts zeroed. It is NULL for a compiler wrapper, which may be part of a larger build.
MUST_CHECK struct error *capture_build(char *const *argv, struct build_summary *summary,
				       struct capture_outcome *out);
