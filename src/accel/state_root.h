/// Where the states of all processes are kept, and whether a folder can be trusted.
#pragma once

#include "base/error.h"

/// Finds the user's folder, and creates it if need be. The caller frees *out.
MUST_CHECK struct error *state_root_find(char **out);
/// Fails unless `path` is a folder of ours that nobody else can write, and no link.
MUST_CHECK struct error *state_root_check_folder(const char *path);
/// Fails unless all that is in the folder is ours too.
MUST_CHECK struct error *state_root_check_contents(const char *path);
