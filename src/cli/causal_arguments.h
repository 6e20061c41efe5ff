/// The command line of `hotseat causal`, which is also that of `coz run`.
#pragma once

#include "causal/causal.h"

struct causal_arguments {
	struct causal_options options;
	/// The words that gave the options, to hand on to another hotseat.
	string_list option_words;
	bool is_quiet;
	bool wants_help;
};

extern const char causal_help[];

/// The result borrows `argv`. Release it even after a failure.
MUST_CHECK struct error *causal_arguments_parse(int argc, char **argv,
						struct causal_arguments *out);
void causal_arguments_release(struct causal_arguments *arguments);
