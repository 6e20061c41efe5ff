/// Tells a profile that hotseat wrote here from one that came from elsewhere.
///
/// A profile records the inode of its own file, and the nanosecond at which that was created. No
/// one can choose or foresee these for a file that someone else will download, unpack or copy.
#pragma once

#include <stdbool.h>

#include "profile/chunk.h"

/// Text, of a run.
#define FACT_ORIGIN "origin"

/// Adds a chunk with that fact, if the descriptor is of a regular file.
void origin_encode(int fd, struct chunk_builder *builder);
/// True if the file belongs to this user or to root, and is the very one that hotseat wrote. It may
/// have been renamed, but not copied.
bool profile_file_is_own(const char *path);
