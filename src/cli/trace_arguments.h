/// The command line of `hotseat trace`.
#pragma once

#include "cli/measured_run.h"
#include "predict/selection.h"
#include "trace/trace.h"

struct trace_arguments {
	struct measured_run measured;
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
};

/// Sets the defaults in *out, which is to be released.
void trace_arguments_offer(struct command_line *line, struct trace_arguments *out);
/// Call this once the line has been read.
MUST_CHECK struct error *trace_arguments_settle(const struct command_line *line,
						struct trace_arguments *arguments);
void trace_arguments_release(struct trace_arguments *arguments);
