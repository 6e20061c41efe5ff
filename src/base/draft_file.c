#include "base/draft_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signal_hold.h"
#include "base/sweeper.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

static void choose_name(struct draft_file *file)
{
	file->draft_path = path_of_draft(file->path);
	sweeper_watch(file->draft_path);
}

/// A draft without a name leaves nothing behind, however we end. NFS has no such files.
static int open_draft(struct draft_file *file)
{
	AUTO(memory_release) char *folder = path_folder(file->path);
	int fd = access(OWN_DESCRIPTORS, X_OK) == 0
			 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
			 : -1;
	if (fd >= 0)
		return fd;
	choose_name(file);
	return open(file->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
}

struct error *draft_file_open(struct draft_file *file, const char *path)
{
	struct stat old;
	file->path = realpath(path, NULL);
	if (!file->path)
		file->path = string_copy(path);
	bool exists = lstat(file->path, &old) == 0;
	if (exists && !S_ISREG(old.st_mode)) {
		file->is_direct = true;
		file->stream = fopen(path, "we");
		return file->stream ? NULL : error_errno("cannot write %s", path);
	}
	if (exists && access(file->path, W_OK) != 0)
		return error_errno("cannot write %s", path);

	AUTO(fd_close) int fd = open_draft(file);
	if (fd < 0 || (exists && fchmod(fd, old.st_mode & ALLPERMS) != 0))
		return error_errno("cannot write %s", path);
	file->stream = fdopen(fd, "w");
	if (!file->stream)
		return error_errno("cannot write %s", path);
	fd = -1;
	return NULL;
}

/// Only a file with a name can replace another.
static bool name_draft(struct draft_file *file)
{
	choose_name(file);
	AUTO(memory_release)
	char *link = string_format(OWN_DESCRIPTORS "/%d", fileno(file->stream));
	return linkat(AT_FDCWD, link, AT_FDCWD, file->draft_path, AT_SYMLINK_FOLLOW) == 0;
}

struct error *draft_file_commit(struct draft_file *file)
{
	if (fflush(file->stream) != 0 || ferror(file->stream))
		return error_errno("cannot write %s", file->path);

	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	bool needs_name = !file->is_direct && !file->draft_path;
	if ((needs_name && !name_draft(file)) || fclose(TAKE(file->stream)) != 0 ||
	    (file->draft_path && rename(file->draft_path, file->path) != 0))
		return error_errno("cannot write %s", file->path);
	return NULL;
}

void draft_file_release(struct draft_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft_path)
		sweeper_remove(file->draft_path);
	free(file->draft_path);
	free(file->path);
}
