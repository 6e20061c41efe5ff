/// What `hotseat record` ends with.
#pragma once

#include <stdbool.h>

#include "base/error.h"

/// Reads the recording at `path`. With `with_table`, prints its hottest functions and its caveats
/// on standard error. Unless `flame_path` is NULL, writes a flame graph there.
MUST_CHECK struct error *recording_print_closing(const char *path, bool with_table,
						 const char *flame_path);
