/// Downloads debug files from the servers in $DEBUGINFOD_URLS. libdebuginfod brings in libcurl and
/// is slow to load, so it is loaded only when there is a server to ask.
#pragma once

#include "base/error.h"

/// Sets *path to the file in libdebuginfod's cache, for the caller to free. Leaves it alone if no
/// server is set, or none has the file.
MUST_CHECK struct error *debuginfod_fetch(const char *build_id, char **path);
