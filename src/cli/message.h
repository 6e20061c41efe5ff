/// What hotseat says on standard error. All text is made harmless to the terminal first.
#pragma once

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
/// Reports a mistake in a command's arguments, points at its help, and returns 2, or 125 for a
/// command that runs a program.
int message_usage(const struct command *command, struct error *err);
/// Flushes standard output. Returns STATUS_OK, or reports why not and returns STATUS_FAILED.
int message_finish_output(void);
