/// Starting a profile file without losing the previous one or colliding with another writer.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/// Start with `{.fd = -1}`, and guard it with output_file_release().
struct output_file {
	int fd;
	/// Where it is, which may be behind a link.
	char *path;
	enum {
		BEFORE_NO_FILE,
		BEFORE_EMPTY_FILE_OR_DEVICE,
		BEFORE_PROFILE
	} before;
};

/// Opens `path` for appending, with `beginning` in it and a lock on it. A file that was there
/// becomes PATH.old, but only once the new one stands. A symbolic link is followed, and a device or
/// a pipe is written as it is. The error's system_code is EBUSY if another writer has the lock.
MUST_CHECK struct error *output_file_start(const char *path, const struct buffer *beginning,
					   struct output_file *file);
/// For a run that never began: puts back what was at the path before.
void output_file_withdraw(const struct output_file *file);
void output_file_release(struct output_file *file);
