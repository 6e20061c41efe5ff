/// What the command lines of `record` and `sched` have in common.
#pragma once

#include "cli/measured_run.h"
#include "record/record.h"

/// Start with a zeroed one, and release `measured`.
struct recording_arguments {
	struct measured_run measured;
	uint64_t pid;
	uint64_t frequency_hz;
	struct record_options options;
};

/// Offers --pid, --duration and --frequency, with that help for the last.
void recording_offer_options(struct recording_arguments *arguments, struct command_line *line,
			     const char *frequency_help);
/// Takes the program or the process from a line that has been read, and fills in the options.
MUST_CHECK struct error *recording_take_subject(struct recording_arguments *arguments,
						const struct command_line *line);
MUST_CHECK struct error *recording_open_output(struct recording_arguments *arguments);

/// Says how a process that is attached to without a duration can be left.
void recording_announce_attaching(const struct record_options *options, const char *activity);
/// Reports the error of a run, or ends that of a rank. Returns false if it did neither, so that the
/// closing answer is due. Sets the exit status either way.
bool recording_ends_early(const struct recording_arguments *arguments,
			  struct record_outcome outcome, struct error *err, int *out_status);
/// Reports an error in the closing answer, if there is one, and returns the exit status.
int recording_closing_status(int program_status, struct error *err);
