/// Writes a file too large for memory, and replaces the old one only once the new one is whole.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/// Start with a zeroed one, and guard it with draft_file_release().
struct draft_file {
	FILE *stream;
	char *path;
	/// A device or a pipe has no draft.
	bool is_direct;
	/// NULL while the draft has no name.
	char *draft_path;
};

/// Follows a symbolic link, and keeps the mode of a file that is there.
MUST_CHECK struct error *draft_file_open(struct draft_file *file, const char *path);
/// Closes the stream and puts the file in its place, unless any write failed.
MUST_CHECK struct error *draft_file_commit(struct draft_file *file);
/// Throws away a draft that was not committed.
void draft_file_release(struct draft_file *file);
