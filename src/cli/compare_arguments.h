/// The options of `hotseat sched` that run the program again.
#pragma once

#include "cli/progress.h"
#include "cli/recording_arguments.h"
#include "sched/further_runs.h"

/// Start with a zeroed one.
struct compare_arguments {
	struct side_request sides;
	const char *prepare;
	struct compare_options options;
	bool simulates;
	struct simulate_options simulation;
	struct progress progress;
};

void compare_arguments_offer(struct compare_arguments *arguments, struct command_line *line);
/// Checks them against the rest of the command line and the machine. *out then borrows them.
MUST_CHECK struct error *compare_arguments_finish(struct compare_arguments *arguments,
						  const struct command_line *line,
						  const struct record_options *record,
						  struct further_runs *out);
void compare_arguments_release(struct compare_arguments *arguments);
