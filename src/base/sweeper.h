/// Removes temporary and unfinished files however hotseat ends, SIGKILL and crashes included. Each
/// watch has a small child process, the sweeper, that waits for that end. Where no process can be
/// started, only the calls below remove a path, as they do beyond 16 watches at once.
///
/// A signal that would end hotseat by default first waits for the sweepers, so whoever sees that
/// end finds the files gone.
#pragma once

#include <stdbool.h>

#include "base/string_list.h"

/// For a file or a folder with a name of our own making. Call it before creating that.
void sweeper_watch(const char *path);
/// The same in a folder that was made for it, and goes too if it is then empty.
void sweeper_watch_with_parent(const char *path, const char *parent);
/// Removes it now with all that is in it, watched or not.
void sweeper_remove(const char *path);
/// Lets it stay.
void sweeper_spare(const char *path);

/// For any number of files that another program may be about to write. Each is removed only if it
/// is then a regular file, and no longer what it is now.
void sweeper_watch_outputs(const string_list *paths);
/// Removes them now on the same terms, or lets them stay.
void sweeper_end_outputs(const string_list *paths, bool removes);
