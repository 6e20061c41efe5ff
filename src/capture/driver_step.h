/// When GCC compiles and links in one command, its objects exist only for a moment. Its -wrapper
/// option has hotseat run each step, so that hotseat can finish every object and keep a copy.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/// `hotseat cc` with this option first runs the rest as a step.
#define DRIVER_STEP_OPTION "--driver-step"
/// Names the folder for the copies.
#define DRIVER_STEP_FOLDER_VARIABLE "HOTSEAT_STEP_FOLDER"

void driver_step_add_options(string_list *argv);
MUST_CHECK struct error *driver_step_run(char *const *argv, int *out_status);
/// Where the copy of an object is, if there is one. They are numbered from 0 in the order of their
/// sources. The caller frees the path.
char *driver_step_object_path(const char *folder, size_t index);
