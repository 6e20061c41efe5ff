/// What the command lines of `record` and `sched` have in common.
#pragma once

#include <getopt.h>

#include "cli/command.h"
#include "cli/job_output.h"
#include "record/record.h"

enum {
	OPTION_DEBUG_DIR = 256,
	OPTION_NO_DEBUGINFOD,
	/// A command numbers its own options from here.
	OPTION_OF_COMMAND,
};

#define RECORDING_SHORT_OPTIONS "+:p:d:F:o:qh"
// clang-format off
#define RECORDING_LONG_OPTIONS \
	{"pid", required_argument, NULL, 'p'}, \
	{"duration", required_argument, NULL, 'd'}, \
	{"frequency", required_argument, NULL, 'F'}, \
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR}, \
	{"no-debuginfod", no_argument, NULL, OPTION_NO_DEBUGINFOD}, \
	{"output", required_argument, NULL, 'o'}, \
	{"quiet", no_argument, NULL, 'q'}, \
	{"help", no_argument, NULL, 'h'}
// clang-format on

struct recording_arguments {
	const struct command *command;
	struct record_options options;
	string_list debug_folders;
	bool is_quiet;
	bool wants_help;

	/// The file of the program, or NULL if hotseat attaches.
	char *program;
	char *default_output;
	struct job_output output;
};

struct recording_arguments recording_arguments_of(const struct command *command);
void recording_arguments_release(struct recording_arguments *arguments);

/// Parses `optarg`.
MUST_CHECK struct error *option_parse_positive(const char *option, uint64_t limit, uint64_t *out);
/// Takes one of the options above. Any other is an error.
MUST_CHECK struct error *recording_apply_option(int option, char **argv,
						struct recording_arguments *out);
/// Takes what follows the options.
MUST_CHECK struct error *recording_take_program(int argc, char **argv,
						struct recording_arguments *out);

/// Call this before recording_open_output(): a mistyped name should not cost the previous profile
/// its place.
MUST_CHECK struct error *recording_find_program(struct recording_arguments *arguments);
MUST_CHECK struct error *recording_open_output(struct recording_arguments *arguments);

/// Says how a process that is attached to without a duration can be left.
void recording_announce_attaching(const struct record_options *options, const char *activity);
/// Reports the error of a run, or ends that of a rank. Returns false if it did neither, so that the
/// closing answer is due. Sets the exit status either way.
bool recording_ends_early(const struct recording_arguments *arguments,
			  struct record_outcome outcome, struct error *err, int *out_status);
/// Reports an error in the closing answer, if there is one, and returns the exit status.
int recording_closing_status(int program_status, struct error *err);
