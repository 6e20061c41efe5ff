/// What hotseat says on standard error. All text is made harmless to the terminal first.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/command.h"

/// Prints "hotseat: ..." and a newline.
PRINTF_LIKE(1, 2) void message_note(const char *format, ...);
/// Prints the error as a warning, and frees it.
void message_warn(struct error *err);
/// Prints the error, frees it, and returns `status`.
int message_fail(int status, struct error *err);
/// Reports that the user's program could not be started, and returns 126 or 127.
int message_fail_to_start(struct error *err);
/// Reports that a profile could not be written to its end. Returns the program's exit status if
/// that is a failure, and otherwise 125.
int message_fail_cut_short(int program_status, struct error *err);
/// Reports a mistake in a command's arguments, points at its help, and returns `status`.
int message_usage(int status, const struct command *command, struct error *err);
/// Prints a command's help on standard output, and returns the exit status.
int message_help(const struct command *command);
/// Flushes standard output. Returns STATUS_OK, or reports why not and returns STATUS_FAILED.
int message_finish_output(void);

/// True if `stream` is a terminal and NO_COLOR is not set.
bool message_wants_color(FILE *stream);

/// Explains why getopt_long() returned '?' or ':'. The option string must start with ':' (after
/// any '+'), which also keeps getopt itself quiet.
MUST_CHECK struct error *option_error(int result, char **argv);
/// Refuses an output, which may be NULL, that would replace the program to be measured.
MUST_CHECK struct error *option_check_output(const char *output, const char *program);
/// The value of --top.
MUST_CHECK struct error *option_parse_top(const char *word, size_t *out);
