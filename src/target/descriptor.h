/// The open files of another process. Each function takes one of its threads, and a descriptor's
/// number there.
#pragma once

#include <stdbool.h>
#include <sys/time.h>
#include <sys/types.h>

struct foreign_file {
	pid_t tid;
	int their_fd;
	/// As in `st_mode`, and for a device, `st_rdev`.
	mode_t mode;
	dev_t special_device;
	dev_t device;
	ino_t inode;
};

/// Asks no file server, which might be the stopped process itself.
bool foreign_file_find(pid_t tid, int their_fd, struct foreign_file *out);

// These return a descriptor of ours, or -1, also if theirs has come to mean another file.

/// Opens a pipe or a device anew.
int foreign_file_open(const struct foreign_file *file, int flags);
/// The same socket, with the same flags. It takes Linux 5.6.
int foreign_file_borrow(const struct foreign_file *file);

/// Reads SO_RCVTIMEO or SO_SNDTIMEO of one of our sockets. It is zero if there is no limit.
bool socket_time_limit(int fd, int option, struct timeval *out);
