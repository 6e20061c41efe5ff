/// Removes temporary and unfinished files however hotseat ends, SIGKILL and crashes included. Each
/// path has a small child process, the sweeper, that waits for that end. Where no process can be
/// started, only the calls below remove a path.
///
/// A signal that would end hotseat by default first waits for the sweepers, so whoever sees that
/// end finds the files gone.
#pragma once

/// For a file or a folder with a name of our own making. Call it before creating that.
void sweeper_watch(const char *path);
/// Removes it now with all that is in it, watched or not.
void sweeper_remove(const char *path);

/// For a file that another program may be about to write. It is removed only if it is then a
/// regular file, and no longer what it is now.
void sweeper_watch_output(const char *path);
/// Removes it now, on the same terms.
void sweeper_remove_output(const char *path);

/// Lets either kind stay.
void sweeper_spare(const char *path);
