/// A file in memory that stands in for one of ours, which a process could not map itself. Only a
/// privileged user can open it from outside, so its name says where the original is.
#pragma once

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define MEMORY_FILE_PREFIX "hotseat:"

/// For memfd_create(). The caller frees it.
static inline char *memory_file_name(const char *path)
{
	enum {
		LONGEST_NAME_BYTES = 249
	};
	bool fits = strlen(MEMORY_FILE_PREFIX) + strlen(path) <= LONGEST_NAME_BYTES;
	return string_format(MEMORY_FILE_PREFIX "%s", fits ? path : path_base_name(path));
}

/// The original's path, given that of a mapping, or NULL.
static inline const char *memory_file_original(const char *mapped_path)
{
	const char *prefix = "/memfd:" MEMORY_FILE_PREFIX;
	return text_starts_with(mapped_path, prefix) ? mapped_path + strlen(prefix) : NULL;
}
