#include "profile/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signal_hold.h"
#include "base/sweeper.h"

#define OTHER_PATH_HINT "choose another file with -o"

static struct error *error_busy(const char *path)
{
	struct error *err = error_new("another hotseat is writing %s", path);
	err->system_code = EBUSY;
	return error_hint(err, OTHER_PATH_HINT);
}

static struct error *error_cannot_write(const char *path)
{
	return error_hint(error_errno("cannot write %s", path), OTHER_PATH_HINT);
}

/// False only if someone else holds the lock: some network file systems have no locks at all.
static bool try_lock(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/// For a path that holds nothing worth keeping.
static struct error *start_in_place(const struct buffer *beginning, struct output_file *file)
{
	file->fd = open(file->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
	struct stat info;
	if (file->fd < 0 || fstat(file->fd, &info) != 0)
		return error_cannot_write(file->path);
	// Any number of writers may share /dev/null. A file with contents was filled just now.
	if (!S_ISCHR(info.st_mode) && (!try_lock(file->fd) || lseek(file->fd, 0, SEEK_END) > 0))
		return error_busy(file->path);
	if (fd_write_all(file->fd, beginning->bytes, beginning->size))
		return NULL;
	struct error *err = error_cannot_write(file->path);
	output_file_withdraw(file);
	return err;
}

static char *path_of_old(const char *path)
{
	return string_format("%s.old", path);
}

/// Moves the file at `path` to PATH.old, and the draft into its place.
static struct error *rotate(const char *path, const char *draft)
{
	AUTO(memory_release) char *old = path_of_old(path);
	if (rename(path, old) != 0)
		return error_hint(error_errno("cannot keep %s as %s", path, old), OTHER_PATH_HINT);
	// Another writer may have found the name free in between. NFS cannot check for that.
	if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
		return NULL;
	if (errno == EEXIST)
		return error_busy(path);
	return rename(draft, path) == 0 ? NULL : error_cannot_write(path);
}

static bool is_at_path(int fd, const char *path)
{
	struct stat opened;
	struct stat named;
	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static struct error *start_replacing(const char *path, const struct buffer *beginning, int *fd_out)
{
	// Opened for writing, so that a file that the user made read-only stays where it is.
	AUTO(fd_close) int previous = open(path, O_WRONLY | O_CLOEXEC);
	struct stat info;
	if (previous < 0 || fstat(previous, &info) != 0)
		return error_cannot_write(path);
	if (!try_lock(previous) || !is_at_path(previous, path))
		return error_busy(path);

	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	AUTO(memory_release) char *draft = path_of_draft(path);
	sweeper_watch(draft);
	AUTO(fd_close)
	int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & DEFFILEMODE);
	bool written =
		fd >= 0 && try_lock(fd) && fd_write_all(fd, beginning->bytes, beginning->size);
	struct error *err = written ? rotate(path, draft) : error_cannot_write(path);
	sweeper_remove(draft);
	if (err)
		return err;
	*fd_out = fd;
	fd = -1;
	return NULL;
}

struct error *output_file_start(const char *path, const struct buffer *beginning,
				struct output_file *file)
{
	struct stat info;
	bool is_named = lstat(path, &info) == 0;
	bool is_link = is_named && S_ISLNK(info.st_mode);
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0) {
		file->before = is_named ? BEFORE_EMPTY_FILE_OR_DEVICE : BEFORE_NO_FILE;
		file->path = string_copy(path);
		return start_in_place(beginning, file);
	}
	file->before = BEFORE_PROFILE;
	file->path = is_link ? realpath(path, NULL) : string_copy(path);
	return file->path ? start_replacing(file->path, beginning, &file->fd)
			  : error_cannot_write(path);
}

void output_file_withdraw(const struct output_file *file)
{
	if (!is_at_path(file->fd, file->path))
		return;
	AUTO(memory_release) char *old = path_of_old(file->path);
	if (file->before == BEFORE_PROFILE)
		rename(old, file->path);
	else if (file->before == BEFORE_NO_FILE)
		unlink(file->path);
}

void output_file_release(struct output_file *file)
{
	fd_close(&file->fd);
	free(file->path);
}
