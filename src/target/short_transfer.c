#include "target/short_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/descriptor.h"

enum {
	PIECE_BYTES = 64 * 1024,
	PIECES_AT_A_TIME = 16,
	/// The kernel never moves more in one call.
	LARGEST_TRANSFER_BYTES = 0x7ffff000,
	/// /dev/zero, /dev/random and /dev/urandom.
	MEMORY_DEVICES = 1,
	ZERO_DEVICE = 5,
	RANDOM_DEVICE = 8,
	URANDOM_DEVICE = 9,
};

static void add_buffer(struct short_transfer *transfer, uint64_t runtime_addr, uint64_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
	VEC_PUSH(&transfer->buffers, (struct iovec){(void *)runtime_addr, size});
}

static void read_buffer_list(struct short_transfer *transfer, uint64_t runtime_addr, uint64_t count)
{
	if (count > IOV_MAX)
		return;
	VEC_RESERVE(&transfer->buffers, count);
	size_t size = count * sizeof(struct iovec);
	if (proc_read_memory(transfer->thread.tid, runtime_addr, size, transfer->buffers.items) ==
	    size)
		transfer->buffers.count = count;
}

/// Control data went with the first bytes.
static void read_message(struct short_transfer *transfer, uint64_t runtime_addr)
{
	struct msghdr message;
	if (proc_read_memory(transfer->thread.tid, runtime_addr, sizeof(message), &message) ==
	    sizeof(message))
		read_buffer_list(transfer, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

/// Returns false if it is no call that can be finished.
static bool find_buffers(struct short_transfer *transfer)
{
	const uint64_t *registers = transfer->thread.registers.values;
	switch (transfer->thread.system_call) {
	case SYS_sendto:
		if (registers[UNWIND_R8 + 2] & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE))
			return false;
		add_buffer(transfer, registers[UNWIND_RSI], registers[UNWIND_RDX]);
		return true;
	case SYS_sendmsg:
		if (registers[UNWIND_RDX] & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE))
			return false;
		read_message(transfer, registers[UNWIND_RSI]);
		return true;
	case SYS_recvfrom:
		add_buffer(transfer, registers[UNWIND_RSI], registers[UNWIND_RDX]);
		return registers[UNWIND_R8 + 2] == MSG_WAITALL;
	case SYS_write:
	case SYS_read:
	case SYS_pread64:
		add_buffer(transfer, registers[UNWIND_RSI], registers[UNWIND_RDX]);
		return true;
	case SYS_writev:
	case SYS_readv:
	case SYS_preadv:
		read_buffer_list(transfer, registers[UNWIND_RSI], registers[UNWIND_RDX]);
		return true;
	case SYS_pwritev2:
	case SYS_preadv2:
		read_buffer_list(transfer, registers[UNWIND_RSI], registers[UNWIND_RDX]);
		return (int)registers[UNWIND_R8 + 1] == 0;
	case SYS_getrandom:
		add_buffer(transfer, registers[UNWIND_RDI], registers[UNWIND_RSI]);
		return true;
	default:
		return false;
	}
}

/// Has no bytes at the end of the transfer.
static struct iovec next_piece(const struct short_transfer *transfer)
{
	uint64_t offset = transfer->done_bytes;
	size_t most_bytes = MIN(LARGEST_TRANSFER_BYTES - offset, PIECE_BYTES);
	VEC_FOREACH(buffer, &transfer->buffers) {
		if (offset < buffer->iov_len)
			return (struct iovec){(char *)buffer->iov_base + offset,
					      MIN(buffer->iov_len - offset, most_bytes)};
		offset -= buffer->iov_len;
	}
	return (struct iovec){0};
}

static bool is_endless_device(const struct foreign_file *file)
{
	unsigned number = minor(file->special_device);
	return S_ISCHR(file->mode) && major(file->special_device) == MEMORY_DEVICES &&
	       (number == ZERO_DEVICE || number == RANDOM_DEVICE || number == URANDOM_DEVICE);
}

static bool reads_file(long call)
{
	return call == SYS_read || call == SYS_pread64 || call == SYS_readv || call == SYS_preadv ||
	       call == SYS_preadv2;
}

/// How much of the socket's time limit has passed is not known, so it starts anew.
static int borrow_socket(struct short_transfer *transfer, const struct foreign_file *file,
			 int limit_option)
{
	int fd = foreign_file_borrow(file);
	struct timeval limit;
	if (!socket_time_limit(fd, limit_option, &limit))
		fd_close(&fd);
	else if (timerisset(&limit))
		transfer->deadline_ns =
			clock_now_ns() +
			clock_ns_of((struct timespec){limit.tv_sec, limit.tv_usec * NS_PER_US});
	return fd;
}

/// Only a stream waits for all the bytes that were asked for.
static int borrow_stream(struct short_transfer *transfer, const struct foreign_file *file)
{
	int fd = borrow_socket(transfer, file, SO_RCVTIMEO);
	int type = 0;
	socklen_t size = sizeof(type);
	if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
		fd_close(&fd);
	return fd;
}

static int open_other_end(struct short_transfer *transfer)
{
	pid_t tid = transfer->thread.tid;
	transfer->kind = TRANSFER_FROM_DEVICE;
	if (transfer->thread.system_call == SYS_getrandom)
		return open("/dev/urandom", O_RDONLY | O_CLOEXEC);

	struct foreign_file file;
	if (!foreign_file_find(tid, (int)transfer->thread.registers.values[UNWIND_RDI], &file))
		return -1;
	if (reads_file(transfer->thread.system_call))
		return is_endless_device(&file) ? foreign_file_open(&file, O_RDONLY) : -1;

	int flags;
	if (!proc_descriptor_flags(tid, file.their_fd, &flags) ||
	    (flags & (O_NONBLOCK | O_DIRECT)) || (flags & O_ACCMODE) == O_RDONLY)
		return -1;
	if (transfer->thread.system_call == SYS_recvfrom) {
		transfer->kind = TRANSFER_FROM_SOCKET;
		return borrow_stream(transfer, &file);
	}
	transfer->kind = S_ISSOCK(file.mode) ? TRANSFER_TO_SOCKET : TRANSFER_TO_PIPE;
	if (S_ISSOCK(file.mode))
		return borrow_socket(transfer, &file, SO_SNDTIMEO);
	return S_ISFIFO(file.mode) ? foreign_file_open(&file, O_WRONLY | O_NONBLOCK) : -1;
}

bool short_transfer_begin(const struct stopped_thread *thread, struct short_transfer *out)
{
	int64_t result = (int64_t)thread->registers.values[UNWIND_RAX];
	if (result <= 0)
		return false;
	struct short_transfer transfer = {
		.thread = *thread, .fd = -1, .done_bytes = result, .deadline_ns = UINT64_MAX};
	if (find_buffers(&transfer) && next_piece(&transfer).iov_len > 0)
		transfer.fd = open_other_end(&transfer);
	if (transfer.fd < 0) {
		vec_release(&transfer.buffers);
		return false;
	}
	thread_stop_keep(thread);
	*out = transfer;
	return true;
}

static bool is_input(const struct short_transfer *transfer)
{
	return transfer->kind == TRANSFER_FROM_DEVICE || transfer->kind == TRANSFER_FROM_SOCKET;
}

short short_transfer_events(const struct short_transfer *transfer)
{
	return is_input(transfer) ? POLLIN : POLLOUT;
}

/// Returns false if the thread has been killed. After an exec, its id may be the new program's.
static bool update_result(const struct short_transfer *transfer)
{
	return thread_stop_set_result(&transfer->thread, transfer->done_bytes);
}

static bool has_input(int socket_fd)
{
	int size_bytes = 0;
	return ioctl(socket_fd, FIONREAD, &size_bytes) == 0 && size_bytes > 0;
}

// These two return what write() does, or 0 if the thread or its memory cannot be reached.

static ssize_t read_piece(const struct short_transfer *transfer, struct iovec piece)
{
	char bytes[PIECE_BYTES];
	bool is_socket = transfer->kind == TRANSFER_FROM_SOCKET;
	// Receiving would clear an error, which is left for the thread's next call to find.
	if (is_socket && poll(&(struct pollfd){.fd = transfer->fd}, 1, 0) != 0 &&
	    !has_input(transfer->fd))
		return 0;
	ssize_t got = is_socket ? recv(transfer->fd, bytes, piece.iov_len, MSG_DONTWAIT)
				: read(transfer->fd, bytes, piece.iov_len);
	if (got < 0 && is_socket)
		return got;
	if (got <= 0 || !update_result(transfer))
		return 0;
	return process_vm_writev(transfer->thread.tid, &(struct iovec){bytes, got}, 1, &piece, 1,
				 0);
}

static ssize_t write_piece(const struct short_transfer *transfer, struct iovec piece)
{
	pid_t tid = transfer->thread.tid;
	char bytes[PIECE_BYTES];
	size_t size = proc_read_memory(tid, (uintptr_t)piece.iov_base, piece.iov_len, bytes);
	if (size == 0 || !update_result(transfer))
		return 0;
	if (transfer->kind == TRANSFER_TO_SOCKET) {
		// Sending would clear an error, which is left for the thread's next call to find.
		if (poll(&(struct pollfd){.fd = transfer->fd}, 1, 0) != 0)
			return 0;
		return send(transfer->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	ssize_t written = write(transfer->fd, bytes, size);
	if (written >= 0 || errno != EPIPE)
		return written;
	// A pipe that loses its reader signals the writer, however much was written before.
	syscall(SYS_tkill, tid, SIGPIPE);
	return 0;
}

bool short_transfer_advance(struct short_transfer *transfer)
{
	if (!proc_is_undisturbed(transfer->thread.tid) || clock_now_ns() >= transfer->deadline_ns)
		return false;
	for (int i = 0; i < PIECES_AT_A_TIME; i++) {
		struct iovec piece = next_piece(transfer);
		ssize_t moved = is_input(transfer) ? read_piece(transfer, piece)
						   : write_piece(transfer, piece);
		if (moved <= 0)
			return moved < 0 && errno == EAGAIN;
		transfer->done_bytes += moved;
		if (!update_result(transfer) || next_piece(transfer).iov_len == 0)
			return false;
	}
	return true;
}

void short_transfer_end(struct short_transfer *transfer)
{
	fd_close(&transfer->fd);
	vec_release(&transfer->buffers);
	thread_stop_resume(&transfer->thread);
}
