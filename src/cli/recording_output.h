/// What `hotseat record` ends with.
#pragma once

#include "base/error.h"

/// Reads the recording at `path`, and prints its hottest functions and its caveats on standard
/// error. Unless `flame_path` is NULL, then writes a flame graph there.
MUST_CHECK struct error *recording_print_closing(const char *path, const char *flame_path);
