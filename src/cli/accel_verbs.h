/// The verbs of `hotseat accel`, for the command line and the prompt alike.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "cli/command_line.h"

enum accel_operand {
	OPERAND_NONE = 0,
	OPERAND_PID = 1,
	OPERAND_FILE = 2,
	/// May be left out.
	OPERAND_OPTIONAL = 4,
};

/// What was asked of a verb. The strings are borrowed from the arguments.
struct accel_request {
	/// 0 if there is none.
	pid_t pid;
	const char *file;
	const char *output;
	const char *progress;
	/// 0 if not given.
	uint64_t period_ns;
	uint64_t measure_ns;
	bool waits;
	bool json;
	bool wants_template;
};

struct accel_verb {
	const char *name;
	/// For its help and its mistakes.
	const struct command *command;
	/// NULL if it has no options.
	void (*offer_options)(struct command_line *line, struct accel_request *request);
	unsigned operands[2];
	int (*run)(const struct accel_request *request);
};

/// Ends with a zeroed one.
extern const struct accel_verb ACCEL_VERBS[];

/// Also by hce-wae's spelling, `--NAME`. NULL if there is none.
const struct accel_verb *accel_verb_find(const char *word);
/// A line with the verb's options, which fill in *request. Guard it with command_line_release().
struct command_line accel_verb_line(const struct accel_verb *verb, struct accel_request *request);
/// argv[0] is the verb, or `help`. Returns the exit status.
int accel_verb_run(char **argv);

int accel_check_run(const struct accel_request *request);
int accel_instrument_run(const struct accel_request *request);
int accel_conf_run(const struct accel_request *request);
int accel_start_run(const struct accel_request *request);
int accel_status_run(const struct accel_request *request);
int accel_snapshot_run(const struct accel_request *request);
int accel_stop_run(const struct accel_request *request);
