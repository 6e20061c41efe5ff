/// `hotseat export --format coz`.
#pragma once

#include "cli/export_output.h"

/// Returns the exit status.
int export_coz(const struct export_request *request);
