/// Starting a profile file without losing the previous one or colliding with another writer.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/// Opens `path` for appending, with `beginning` in it and a lock on it. A file that was there
/// becomes PATH.old, but only once the new one stands. A symbolic link is followed, and a device or
/// a pipe is written as it is. The error's system_code is EBUSY if another writer has the lock.
MUST_CHECK struct error *output_file_start(const char *path, const struct buffer *beginning,
					   int *fd_out);
