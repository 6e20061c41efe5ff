/// `hotseat export --format csv`.
#pragma once

#include "cli/export_output.h"

/// Returns the exit status.
int export_csv(const struct export_request *request);
