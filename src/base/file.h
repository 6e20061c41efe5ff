/// Files, descriptors and paths.
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_list.h"

/// The guard of a descriptor, which may be -1. Leaves -1 behind.
void fd_close(int *fd);
/// Writes everything, or returns false with errno set.
MUST_CHECK bool fd_write_all(int fd, const void *bytes, size_t size);
/// Appends everything up to the end of input, or returns false with errno set.
MUST_CHECK bool fd_read_all(int fd, struct buffer *out);

/// Opens a regular file for reading, as a process whose root folder is `root_fd` would: links do
/// not lead out of it. -1 stands for our own root. Returns -1 on failure.
int file_open_in_root(int root_fd, const char *path);

/// Whether both paths lead to one existing file.
bool file_is_same(const char *path, const char *other_path);
/// Appends the whole file to `out`.
MUST_CHECK struct error *file_read(const char *path, struct buffer *out);
/// Appends the lines of a text file, without line endings (LF or CRLF) or a byte-order mark.
MUST_CHECK struct error *file_read_lines(const char *path, string_list *out);
/// Replaces the file in one step: on failure the old contents remain.
MUST_CHECK struct error *file_replace(const char *path, const void *bytes, size_t size);
/// The same for contents in parts. A file that is not there yet gets `new_mode`.
MUST_CHECK struct error *file_replace_parts(const char *path, mode_t new_mode,
					    const struct iovec *parts, size_t part_count);

/// A new name beside `path`, for what is renamed to it once whole. The caller frees it.
char *path_of_draft(const char *path);
/// The part of `path` after its last slash.
const char *path_base_name(const char *path);
/// The folder that holds `path`. The caller frees it.
char *path_folder(const char *path);

/// Creates a private folder under $TMPDIR. Guard *out with scratch_folder_release().
MUST_CHECK struct error *scratch_folder_new(char **out);
/// The same in `parent`, with a name that starts with `prefix`.
MUST_CHECK struct error *scratch_folder_new_in(const char *parent, const char *prefix, char **out);
/// Opens a file under $TMPDIR that has no name, so that nothing is left of it however we end.
MUST_CHECK struct error *scratch_file_new(int *fd_out);
/// $TMPDIR, or what stands for it.
const char *scratch_parent(void);
/// Removes the folder with all that is in it, and frees the path, which may be NULL.
void scratch_folder_release(char **path);
