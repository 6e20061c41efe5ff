/// Runs one of hotseat's commands on a program that does nothing, which finds what no probe
/// foresaw.
#pragma once

#include "base/error.h"

/// `words` are the command and its options, NULL-terminated. An error has the command's own message
/// and hint.
MUST_CHECK struct error *dry_run_command(const char *const *words);
