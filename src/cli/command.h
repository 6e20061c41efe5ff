/// What a command of `hotseat` is, and the list of them.
#pragma once

#include <stdbool.h>

/// Exit statuses. Commands that run a program otherwise exit as it did.
enum {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	/// Of `diff --fail-above`.
	STATUS_ABOVE_LIMIT = 3,
	/// The three below are for commands that run a program, and follow env(1).
	STATUS_OWN_FAILURE = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct command {
	const char *name;
	/// One line for `hotseat --help`.
	const char *summary;

	// The rest of `hotseat NAME --help` comes from its options. Every line ends in a newline.

	/// A line for each form.
	const char *usage;
	/// A line for each paragraph, which is broken to fit the terminal.
	const char *description;
	/// What follows "The exit status is", without a newline; or NULL for 0, 1 and 2 alone.
	const char *exit_status;
	/// A line for each.
	const char *examples;

	/// Its arguments end with another program's, and it exits as that does.
	bool runs_program;
	/// argv[0] is the command's name, and NULL ends the list. Returns the exit status.
	int (*run)(char **argv);
};

/// The commands, in the order of `hotseat --help`. Each is defined in NAME_command.c.
// clang-format off
#define FOR_EACH_COMMAND(X) \
	/* Building */ \
	X(build) \
	X(cc) \
	\
	/* Predicting */ \
	X(predict) \
	\
	/* Measuring */ \
	X(trace) \
	X(record) \
	X(count) \
	X(causal) \
	X(sched) \
	\
	/* Optimising */ \
	X(accel) \
	\
	/* Reading profiles */ \
	X(report) \
	X(export) \
	X(diff) \
	\
	/* Models */ \
	X(train) \
	X(eval) \
	\
	/* This machine */ \
	X(doctor)

// clang-format on

#define DECLARE_COMMAND(name) extern const struct command name##_command;
FOR_EACH_COMMAND(DECLARE_COMMAND)
#undef DECLARE_COMMAND
