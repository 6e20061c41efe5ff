/// The executables that are written for the user: NAME.dbo and BINARY.inst.
#pragma once

#include "accel/state.h"

/// Optimises the process's program for its last profile. The process may have ended since. `output`
/// is a file, a folder, or NULL for the configured folder. The caller frees *out_path.
MUST_CHECK struct error *output_snapshot(struct accel_state *state, const char *output,
					 char **out_path);
/// The same for an instrumented copy of a binary, which goes beside it by default.
MUST_CHECK struct error *output_instrumented_binary(const char *binary_path, const char *output,
						    char **out_path);
