/// The exports that have every call at its time. Each returns the exit status.
#pragma once

#include "cli/export_output.h"

int export_chrome(const struct export_request *request);
int export_otf2(const struct export_request *request);
