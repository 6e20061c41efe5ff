/// The name of a file that a command is told to write.
#pragma once

#include "cli/option.h"

#define STANDARD_OUTPUT "-"

/// An option's `take`, for an output that cannot go to standard output. `out` is a `const char **`.
MUST_CHECK struct error *output_path_take(struct option_value value, void *out);
/// Refuses an output, which may be NULL, that would replace the program.
MUST_CHECK struct error *output_path_spare_program(const char *output, const char *program);
