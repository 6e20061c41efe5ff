/// The options of `hotseat sched` that run the program again.
#pragma once

#include "cli/progress.h"
#include "cli/recording_arguments.h"
#include "sched/further_runs.h"

enum {
	OPTION_COMPARE = OPTION_OF_COMMAND,
	OPTION_CPUS,
	OPTION_SETTING,
	OPTION_ROUNDS,
	OPTION_PREPARE,
	OPTION_SIMULATE,
	OPTION_AFTER_COMPARE,
};

// clang-format off
#define COMPARE_LONG_OPTIONS \
	{"compare", no_argument, NULL, OPTION_COMPARE}, \
	{"cpus", required_argument, NULL, OPTION_CPUS}, \
	{"setting", required_argument, NULL, OPTION_SETTING}, \
	{"rounds", required_argument, NULL, OPTION_ROUNDS}, \
	{"prepare", required_argument, NULL, OPTION_PREPARE}, \
	{"simulate", no_argument, NULL, OPTION_SIMULATE}
// clang-format on

/// Start with a zeroed one.
struct compare_arguments {
	bool is_wanted;
	struct side_request sides;
	const char *prepare;
	struct compare_options options;
	bool simulates;
	struct simulate_options simulation;
	struct progress progress;
};

static inline bool is_compare_option(int option)
{
	return option >= OPTION_COMPARE && option < OPTION_AFTER_COMPARE;
}

/// Takes one of those, with `optarg`.
MUST_CHECK struct error *compare_arguments_apply(struct compare_arguments *arguments, int option);
/// Checks them against the rest of the command line and the machine. *out then borrows them.
MUST_CHECK struct error *compare_arguments_finish(struct compare_arguments *arguments,
						  const struct record_options *record,
						  struct further_runs *out);
void compare_arguments_release(struct compare_arguments *arguments);
