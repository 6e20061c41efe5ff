/// Writes several files and folders that belong together, and replaces the old ones only once all
/// the new ones are whole.
#pragma once

#include <stdbool.h>

#include "base/error.h"

/// Start with a zeroed one, and guard it with draft_folder_release().
struct draft_folder {
	/// Where to write for now. It is inside the destination.
	char *path;
	char *destination;
	bool made_destination;
};

/// Creates the destination if it is not there.
MUST_CHECK struct error *draft_folder_open(struct draft_folder *folder, const char *destination);
/// Moves these entries of the draft into the destination, in place of any with the same names. If
/// that fails, the old ones are put back.
MUST_CHECK struct error *draft_folder_commit(struct draft_folder *folder, const char *const *names,
					     size_t count);
/// Removes the draft, and what it replaced.
void draft_folder_release(struct draft_folder *folder);
