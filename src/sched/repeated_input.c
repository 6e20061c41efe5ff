#include "sched/repeated_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signal_hold.h"

enum {
	BLOCK_BYTES = 64 * 1024
};

enum input_kind {
	/// A device such as /dev/null, or nothing at all.
	INPUT_UNCHANGING,
	INPUT_FILE,
	INPUT_STREAM,
	INPUT_TERMINAL,
};

struct repeated_input {
	enum input_kind kind;
	int source_fd;
	/// Where a file stood at first.
	off_t start_offset;
	size_t runs;
	/// What the present run reads, unless that is the source.
	int run_fd;

	// For a stream. While the feeder runs, all but the descriptor that stops it are its own.
	pthread_t feeder;
	bool is_feeding;
	int stop_fd;
	int feed_fd;
	int copy_fd;
	bool source_has_ended;
	/// The first errno in keeping or reading the copy.
	int copy_problem;
};

static enum input_kind kind_of(int fd)
{
	struct stat info;
	if (fstat(fd, &info) != 0)
		return INPUT_UNCHANGING;
	if (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))
		return INPUT_STREAM;
	if (S_ISREG(info.st_mode) || S_ISBLK(info.st_mode))
		return INPUT_FILE;
	return isatty(fd) ? INPUT_TERMINAL : INPUT_UNCHANGING;
}

struct error *repeated_input_new(int source_fd, struct repeated_input **out)
{
	AUTO(repeated_input_release) struct repeated_input *input = memory_new(1, sizeof(*input));
	*input = (struct repeated_input){
		.kind = kind_of(source_fd),
		.source_fd = source_fd,
		.start_offset = lseek(source_fd, 0, SEEK_CUR),
		.run_fd = -1,
		.stop_fd = -1,
		.feed_fd = -1,
		.copy_fd = -1,
	};
	struct error *err = input->kind == INPUT_STREAM ? scratch_file_new(&input->copy_fd) : NULL;
	if (err)
		return error_wrap(err, "cannot keep the program's input for its repeats");
	*out = TAKE(input);
	return NULL;
}

void repeated_input_free(struct repeated_input *input)
{
	error_free(repeated_input_end_run(input));
	fd_close(&input->copy_fd);
	free(input);
}

/// Returns false once the run is over.
static bool await(const struct repeated_input *input, int fd, short event)
{
	struct pollfd watched[] = {{.fd = input->stop_fd, .events = POLLIN},
				   {.fd = fd, .events = event}};
	return TEMP_FAILURE_RETRY(poll(watched, ARRAY_LENGTH(watched), -1)) > 0 &&
	       !watched[0].revents;
}

static bool pass_on(const struct repeated_input *input, const char *bytes, size_t size)
{
	while (size > 0) {
		if (!await(input, input->feed_fd, POLLOUT))
			return false;
		ssize_t written = write(input->feed_fd, bytes, size);
		if (written < 0 && errno != EAGAIN)
			return false;
		bytes += written > 0 ? written : 0;
		size -= written > 0 ? (size_t)written : 0;
	}
	return true;
}

/// Returns false unless all of it was passed on.
static bool feed_copy(struct repeated_input *input, char *block)
{
	for (off_t offset = 0;;) {
		ssize_t size = pread(input->copy_fd, block, BLOCK_BYTES, offset);
		if (size < 0)
			input->copy_problem = errno;
		if (size <= 0 || !pass_on(input, block, (size_t)size))
			return size == 0;
		offset += size;
	}
}

static void feed_source(struct repeated_input *input, char *block)
{
	while (!input->source_has_ended && await(input, input->source_fd, POLLIN)) {
		ssize_t size = read(input->source_fd, block, BLOCK_BYTES);
		if (size <= 0) {
			input->source_has_ended = size == 0 || errno != EAGAIN;
			continue;
		}
		if (!input->copy_problem && !fd_write_all(input->copy_fd, block, (size_t)size))
			input->copy_problem = errno;
		if (!pass_on(input, block, (size_t)size))
			return;
	}
}

static void *feed(void *argument)
{
	struct repeated_input *input = argument;
	char block[BLOCK_BYTES];
	if (feed_copy(input, block))
		feed_source(input, block);
	fd_close(&input->feed_fd);
	return NULL;
}

static struct error *start_feeder(struct repeated_input *input)
{
	int ends[2];
	input->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (input->stop_fd < 0 || pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot pass on the program's input");
	input->run_fd = ends[0];
	input->feed_fd = ends[1];
	fcntl(input->feed_fd, F_SETFL, O_NONBLOCK);

	// Signals are for the supervisor, which may not have taken them over yet.
	int problem = signal_hold_create_thread(feed, input, &input->feeder);
	input->is_feeding = problem == 0;
	errno = problem;
	return problem ? error_errno("cannot pass on the program's input") : NULL;
}

struct error *repeated_input_begin_run(struct repeated_input *input, int *fd_out)
{
	bool is_repeat = input->runs++ > 0;
	if (input->kind == INPUT_STREAM) {
		struct error *err = start_feeder(input);
		if (err)
			return err;
	} else if (input->kind == INPUT_FILE && is_repeat) {
		if (lseek(input->source_fd, input->start_offset, SEEK_SET) < 0)
			return error_errno("cannot rewind the program's input");
	} else if (input->kind == INPUT_TERMINAL && is_repeat) {
		input->run_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
		if (input->run_fd < 0)
			return error_errno("cannot open /dev/null");
	}
	*fd_out = input->run_fd >= 0 ? input->run_fd : input->source_fd;
	return NULL;
}

struct error *repeated_input_end_run(struct repeated_input *input)
{
	if (input->is_feeding) {
		eventfd_write(input->stop_fd, 1);
		pthread_join(input->feeder, NULL);
		input->is_feeding = false;
	}
	fd_close(&input->stop_fd);
	fd_close(&input->feed_fd);
	fd_close(&input->run_fd);
	if (!input->copy_problem)
		return NULL;
	errno = input->copy_problem;
	return error_hint(error_errno("cannot keep the program's input in %s", scratch_parent()),
			  "redirect it from a file, or set TMPDIR to a folder with more room");
}
