/// The private folder in which the engine leaves its raw files and its notices.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/// Start with `{.lock_fd = -1}`.
struct engine_folder {
	char *path;
	int lock_fd;
};

/// It is in memory if there is room. Removes the folders of earlier runs that were killed.
MUST_CHECK struct error *engine_folder_create(struct engine_folder *folder);
/// Notes in the profile what the engine refused or left uncounted. Returns why it ended the process
/// `program`, for the caller to free, or NULL if it did not.
char *engine_folder_read_notices(const struct engine_folder *folder, int program,
				 struct profile *profile);
void engine_folder_release(struct engine_folder *folder);
