/// Which file on this machine a report may quote for a path in a profile.
///
/// A page is made to be sent on, and a stranger's profile can name any file as its source. So a
/// path is followed only if the profile is the user's own, or into a folder that the user has
/// named.
#pragma once

#include "base/string_list.h"

/// The file in one of the folders that is at `path`, or else whose place there is the longest end
/// of it. Links do not lead out, and hidden files are passed over. Returns its real path for the
/// caller to free, or NULL.
char *source_find_in_folders(const string_list *folders, const char *path);
