/// What the commands that measure a program have in common: their last options, finding the
/// program, and the file that they write.
#pragma once

#include "cli/command_line.h"
#include "cli/job_output.h"

#define MEASURED_RUN_EXIT_STATUS \
	"the program's; 125 if hotseat failed, 126 or 127 if the program could not be started"

/// Start with a zeroed one.
struct measured_run {
	const struct command *command;
	/// The program and its arguments, borrowed from the command line. NULL if hotseat attaches.
	char *const *argv;
	/// The value of -o, or NULL.
	const char *chosen_output;
	bool is_quiet;
	string_list debug_folders;
	bool use_debuginfod;

	/// The program's file, once it is found.
	char *program;
	char *output_help;
	char *default_output;
	struct job_output output;
};

/// Offers --debug-dir, --no-debuginfod, --output and --quiet, under a heading.
void measured_run_offer_options(struct measured_run *measured, struct command_line *line);
/// Takes the program from a line that has been read. Fails if there is none.
MUST_CHECK struct error *measured_run_take_program(struct measured_run *measured,
						   const struct command_line *line);

/// Returns false if the program cannot be run, or would be overwritten; it has then said so, and
/// sets the exit status. Call it before opening the output: a mistyped name should not cost the
/// previous profile its place.
bool measured_run_find_program(struct measured_run *measured, int *out_status);
/// The value of -o, or else the default for the program, or for the process `pid` if there is none.
const char *measured_run_output_path(struct measured_run *measured, pid_t pid);
/// Sets `output` to that path, or to this rank's file in it.
MUST_CHECK struct error *measured_run_open_output(struct measured_run *measured, pid_t pid);

void measured_run_release(struct measured_run *measured);
