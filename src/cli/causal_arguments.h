/// The command line of `hotseat causal`, which is also that of `coz run`.
#pragma once

#include "causal/causal.h"
#include "cli/measured_run.h"

struct causal_arguments {
	struct measured_run measured;
	struct causal_options options;
};

/// Sets the defaults in *out, which is to be released.
void causal_arguments_offer(struct command_line *line, struct causal_arguments *out);
/// Call this once the line has been read.
MUST_CHECK struct error *causal_arguments_settle(const struct command_line *line,
						 struct causal_arguments *arguments);
void causal_arguments_release(struct causal_arguments *arguments);
