/// Files, descriptors and paths.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_list.h"

/// The guard of a descriptor, which may be -1. Leaves -1 behind.
void fd_close(int *fd);
/// Closes every descriptor from `first` to `last`, in a child that will not exec.
void fd_close_range(unsigned first, unsigned last);

/// Writes everything, or returns false with errno set.
MUST_CHECK bool fd_write_all(int fd, const void *bytes, size_t size);
/// Appends everything up to the end of input, or returns false with errno set.
MUST_CHECK bool fd_read_all(int fd, struct buffer *out);

/// Opens a regular file for reading, as a process whose root folder is `root_fd` would: links do
/// not lead out of it. -1 stands for our own root. Returns -1 on failure.
int file_open_in_root(int root_fd, const char *path);

/// Whether both paths lead to one existing file.
bool file_is_same(const char *path, const char *other_path);
/// Whether two results of stat() are of one file, with no write in between.
bool file_is_unchanged(const struct stat *before, const struct stat *now);

/// Appends the whole file to `out`.
MUST_CHECK struct error *file_read(const char *path, struct buffer *out);
/// Appends the text that the kernel makes up at each boot, or returns false.
bool file_read_boot_id(struct buffer *out);
/// Appends the lines of a text file, without line endings (LF or CRLF) or a byte-order mark.
MUST_CHECK struct error *file_read_lines(const char *path, string_list *out);
/// Replaces the file in one step: on failure the old contents remain.
MUST_CHECK struct error *file_replace(const char *path, const void *bytes, size_t size);
/// The same for contents in parts. A file that is not there yet gets `new_mode`.
MUST_CHECK struct error *file_replace_parts(const char *path, mode_t new_mode,
					    const struct iovec *parts, size_t part_count);

/// A new name beside `path`, for what is renamed to it once whole. The caller frees it.
char *path_of_draft(const char *path);
// These two follow links.
bool path_is_folder(const char *path);
bool path_is_regular_file(const char *path);

/// `path` relative to `folder` (which may be NULL) if it is below it, and otherwise as it is.
const char *path_relative_to(const char *path, const char *folder);
/// The part of `path` after its last slash.
const char *path_base_name(const char *path);
/// The folder that holds `path`. The caller frees it.
char *path_folder(const char *path);

#define SCRATCH_PREFIX "hotseat-"

/// Creates a private folder under $TMPDIR. Guard *out with scratch_folder_release(). If that is
/// never reached, a sweeper removes the folder.
MUST_CHECK struct error *scratch_folder_new(char **out);
/// The same in `parent`, with a name that starts with `prefix`.
MUST_CHECK struct error *scratch_folder_new_in(const char *parent, const char *prefix, char **out);
/// Opens a file under $TMPDIR that has no name, so that nothing is left of it however we end.
MUST_CHECK struct error *scratch_file_new(int *fd_out);
/// $TMPDIR, or what stands for it.
const char *scratch_parent(void);
/// Removes the folder with all that is in it, and frees the path, which may be NULL.
void scratch_folder_release(char **path);
/// Frees the path, and leaves the folder for good.
void scratch_folder_keep(char **path);
