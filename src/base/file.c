#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signal_hold.h"
#include "base/sweeper.h"
#include "base/text.h"

enum {
	READ_STEP_BYTES = 2048
};

void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void fd_close_range(unsigned first, unsigned last)
{
	if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
		return;
	// Before Linux 5.9. The limit on descriptors may be a billion, too many to try.
	DIR *folder = opendir("/proc/self/fd");
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		uint64_t fd;
		if (text_parse_count(entry->d_name, last, &fd) && fd >= first &&
		    (int)fd != dirfd(folder))
			close((int)fd);
	}
	closedir(folder);
}

bool fd_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
		if (written < 0)
			return false;
		done += written;
	}
	return true;
}

bool fd_read_all(int fd, struct buffer *out)
{
	for (;;) {
		uint8_t *room = buffer_reserve(out, READ_STEP_BYTES);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, out->capacity - out->size));
		if (got <= 0)
			return got == 0;
		out->size += got;
	}
}

static int open_in_root(int root_fd, const char *path, int flags)
{
	if (root_fd < 0)
		return open(path, flags);
	struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	// Before Linux 5.6, and under some seccomp filters, absolute links lead to our own root.
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = openat(root_fd, path + strspn(path, "/"), flags);
	return fd;
}

int file_open_in_root(int root_fd, const char *path)
{
	int fd = open_in_root(root_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat info;
	if (fd >= 0 && (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))) {
		fd_close(&fd);
		errno = EINVAL;
	}
	return fd;
}

struct error *file_read(const char *path, struct buffer *out)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno("cannot open %s", path);
	if (!fd_read_all(fd, out))
		return error_errno("cannot read %s", path);
	return NULL;
}

bool file_read_boot_id(struct buffer *out)
{
	AUTO(error_release) struct error *err = file_read("/proc/sys/kernel/random/boot_id", out);
	return !err;
}

struct error *file_read_lines(const char *path, string_list *out)
{
	AUTO(buffer_release) struct buffer contents = {0};
	struct error *err = file_read(path, &contents);
	if (err)
		return err;

	const char *text = buffer_text(&contents);
	if (strlen(text) != contents.size)
		return error_hint(error_new("%s is not plain text", path), "save it as UTF-8");
	text_skip(&text, UTF8_BYTE_ORDER_MARK);
	while (*text) {
		size_t length = strcspn(text, "\r\n");
		string_list_adopt(out, string_copy_prefix(text, length));
		text += length;
		text += *text == '\r';
		text += *text == '\n';
	}
	return NULL;
}

bool file_is_same(const char *path, const char *other_path)
{
	struct stat a;
	struct stat b;
	return stat(path, &a) == 0 && stat(other_path, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

bool file_is_unchanged(const struct stat *before, const struct stat *now)
{
	return before->st_dev == now->st_dev && before->st_ino == now->st_ino &&
	       before->st_size == now->st_size &&
	       clock_ns_of(before->st_mtim) == clock_ns_of(now->st_mtim);
}

struct error *file_replace_parts(const char *path, mode_t new_mode, const struct iovec *parts,
				 size_t part_count)
{
	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	AUTO(memory_release) char *draft = path_of_draft(path);
	AUTO(fd_close) int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, new_mode);
	if (fd < 0)
		return error_errno("cannot write %s", path);

	struct stat old;
	bool is_sound = stat(path, &old) != 0 || fchmod(fd, old.st_mode & ALLPERMS) == 0;
	for (size_t i = 0; i < part_count && is_sound; i++)
		is_sound = fd_write_all(fd, parts[i].iov_base, parts[i].iov_len);
	if (is_sound && rename(draft, path) == 0)
		return NULL;

	struct error *err = error_errno("cannot write %s", path);
	unlink(draft);
	return err;
}

struct error *file_replace(const char *path, const void *bytes, size_t size)
{
	return file_replace_parts(path, DEFFILEMODE, &(struct iovec){(void *)bytes, size}, 1);
}

char *path_of_draft(const char *path)
{
	// Not the process id, which repeats between containers and between a cluster's nodes.
	return string_format("%s.%lx.tmp", path, clock_now_ns());
}

bool path_is_folder(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool path_is_regular_file(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

const char *path_relative_to(const char *path, const char *folder)
{
	bool is_below = folder && text_starts_with(path, folder) && path[strlen(folder)] == '/';
	return is_below ? path + strlen(folder) + 1 : path;
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
	AUTO(memory_release) char *copy = string_copy(path);
	return string_copy(dirname(copy));
}

const char *scratch_parent(void)
{
	const char *parent = getenv("TMPDIR");
	return parent && *parent ? parent : P_tmpdir;
}

/// Unlike with mkdtemp(), the name is known before anything has it.
static char *unused_path(const char *folder, const char *prefix)
{
	uint64_t number;
	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
		number = clock_now_ns() * (uint64_t)getpid();
	return string_format("%s/%s%016" PRIx64, folder, prefix, number);
}

struct error *scratch_folder_new(char **out)
{
	return scratch_folder_new_in(scratch_parent(), SCRATCH_PREFIX, out);
}

struct error *scratch_folder_new_in(const char *parent, const char *prefix, char **out)
{
	// The path stays right for programs that run in another folder.
	AUTO(memory_release) char *absolute = realpath(parent, NULL);
	AUTO(memory_release) char *path = unused_path(absolute ? absolute : parent, prefix);
	sweeper_watch(path);
	if (mkdir(path, S_IRWXU) != 0) {
		struct error *err = error_errno("cannot create a folder in %s", parent);
		sweeper_spare(path);
		return error_hint(err, "set TMPDIR to a folder that you can write to");
	}
	*out = TAKE(path);
	return NULL;
}

struct error *scratch_file_new(int *fd_out)
{
	int fd = open(scratch_parent(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0) {
		// NFS has no files without a name.
		AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
		AUTO(memory_release) char *path = unused_path(scratch_parent(), SCRATCH_PREFIX);
		fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
		if (fd < 0)
			return error_hint(
				error_errno("cannot create a file in %s", scratch_parent()),
				"set TMPDIR to a folder that you can write to");
		unlink(path);
	}
	*fd_out = fd;
	return NULL;
}

void scratch_folder_release(char **path)
{
	if (*path)
		sweeper_remove(*path);
	free(TAKE(*path));
}

void scratch_folder_keep(char **path)
{
	sweeper_spare(*path);
	free(TAKE(*path));
}
