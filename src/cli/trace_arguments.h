/// The command line of `hotseat trace`.
#pragma once

#include "predict/selection.h"
#include "trace/trace.h"

struct trace_arguments {
	bool wants_help;
	/// The program and its arguments.
	char *const *command;
	/// NULL for the default.
	const char *output;
	const char *model;

	/// The value of --top, or NULL.
	const char *top;
	struct selection_rule rule;
	/// Its patterns are set.
	struct trace_choice choice;
	bool is_launcher;
	bool is_fixed;
	/// A share of the program's time, and whether --budget gave it.
	double budget;
	bool has_budget;
	bool takes_samples;

	size_t buffer_bytes;
	uint64_t max_wait_ns;
	struct counter_choice counters;
	bool uses_tsc;
	bool is_quiet;
};

/// Release *out whether or not this succeeds.
MUST_CHECK struct error *trace_arguments_parse(int argc, char **argv, struct trace_arguments *out);
void trace_arguments_release(struct trace_arguments *arguments);
