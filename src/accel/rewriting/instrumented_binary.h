/// What a BINARY.inst says about itself.
#pragma once

#include "accel/image.h"
#include "base/error.h"

/// True if `hotseat accel instrument` wrote this file.
bool instrumented_binary_is(const char *path);
/// Finds the executable that it was made from: `origin_path` unless that is NULL, else the one
/// whose path it holds. It is an error if that is another build. The caller frees *out.
MUST_CHECK struct error *instrumented_binary_origin(const char *path, const char *origin_path,
						    char **out);
/// Describes its counters, for branch_counts_open(). The image has nothing to load.
MUST_CHECK struct error *instrumented_binary_counters(const char *path, struct code_image *out);
