/// Tells from a process alone that it runs code which our state for it knows nothing of: that of
/// another user's job, of another state folder, or of its parent's job.
#pragma once

#include <sys/types.h>

#include "base/error.h"

/// Fails if a function of the executable jumps to an image that is not in `own_folder`, which may
/// be NULL. A process that cannot be read passes.
MUST_CHECK struct error *foreign_image_check(pid_t pid, const char *own_folder);
