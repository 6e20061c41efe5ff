/// Prints --help. Completion and the manual pages are made from it, and rely on its layout.
#pragma once

#include <stdio.h>

#include "cli/command_line.h"

/// True for "help", "--help" and "-h".
bool help_is_asked_by(const char *word);

/// Writes to standard output, and returns the exit status.
int help_print(const struct command_line *line);
/// For hotseat itself. The list ends with NULL.
void help_print_overview(const struct command *const *commands, FILE *out);
