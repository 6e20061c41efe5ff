#include "target/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "target/proc.h"

static char *path_of(const struct foreign_file *file)
{
	return string_format("/proc/%d/fd/%d", file->tid, file->their_fd);
}

bool foreign_file_find(pid_t tid, int their_fd, struct foreign_file *out)
{
	*out = (struct foreign_file){.tid = tid, .their_fd = their_fd};
	AUTO(memory_release) char *path = path_of(out);
	struct statx info;
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &info) != 0)
		return false;
	out->mode = info.stx_mode;
	out->special_device = makedev(info.stx_rdev_major, info.stx_rdev_minor);
	out->device = makedev(info.stx_dev_major, info.stx_dev_minor);
	out->inode = info.stx_ino;
	return true;
}

static int keep_if_same(const struct foreign_file *file, int fd)
{
	struct stat info;
	if (fd >= 0 &&
	    (fstat(fd, &info) != 0 || info.st_dev != file->device || info.st_ino != file->inode))
		fd_close(&fd);
	return fd;
}

int foreign_file_open(const struct foreign_file *file, int flags)
{
	AUTO(memory_release) char *path = path_of(file);
	return keep_if_same(file, open(path, flags | O_CLOEXEC | O_NOCTTY));
}

int foreign_file_borrow(const struct foreign_file *file)
{
	// This looks among the main thread's descriptors, which another thread need not share.
	AUTO(fd_close)
	int process = (int)syscall(SYS_pidfd_open, proc_status_number(file->tid, "Tgid"), 0);
	return keep_if_same(file, (int)syscall(SYS_pidfd_getfd, process, file->their_fd, 0));
}

bool socket_time_limit(int fd, int option, struct timeval *out)
{
	socklen_t size = sizeof(*out);
	return getsockopt(fd, SOL_SOCKET, option, out, &size) == 0;
}
