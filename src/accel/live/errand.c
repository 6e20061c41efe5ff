#include "accel/live/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/signal_hold.h"

#define CHILD_NAME "accel-pause"

/// The child may live on to finish a transfer, and must not keep a pipe of the caller's open.
static void close_all_but(int kept_fd, int other_kept_fd)
{
	unsigned low = (unsigned)MIN(kept_fd, other_kept_fd);
	unsigned high = (unsigned)MAX(kept_fd, other_kept_fd);
	if (low > 0)
		fd_close_range(0, low - 1);
	fd_close_range(low + 1, high - 1);
	fd_close_range(high + 1, UINT_MAX);
}

static _Noreturn void serve(const struct errand *errand, int lock, int answer_fd)
{
	setsid();
	prctl(PR_SET_NAME, CHILD_NAME);
	signal(SIGCHLD, SIG_DFL);
	close_all_but(lock, answer_fd);

	struct pauser pauser = {0};
	struct error *err = errand->run(errand->context, &pauser);
	struct buffer answer = {0};
	buffer_append(&answer, errand->result, errand->result_bytes);
	buffer_u8(&answer, pauser.tracers.count > 0);
	buffer_u32(&answer, err ? (uint32_t)err->system_code : 0);
	buffer_string(&answer, err ? err->message : "");
	buffer_string(&answer, err && err->hint ? err->hint : "");
	flock(lock, LOCK_UN);
	bool has_answered = fd_write_all(answer_fd, answer.bytes, answer.size);
	close(answer_fd);
	pauser_release(&pauser);
	_exit(!has_answered);
}

static struct error *read_answer(const struct errand *errand, pid_t child, int answer_fd)
{
	AUTO(buffer_release) struct buffer answer = {0};
	bool was_read = fd_read_all(answer_fd, &answer);
	struct cursor in = cursor_over(answer.bytes, answer.size);
	uint8_t lives_on = false;
	uint32_t system_code;
	const char *message;
	const char *hint;
	bool is_whole = was_read && cursor_copy(&in, errand->result_bytes, errand->result) &&
			cursor_u8(&in, &lives_on) && cursor_u32(&in, &system_code) &&
			cursor_string(&in, &message) && cursor_string(&in, &hint);
	if (!lives_on)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (!is_whole)
		return error_hint(error_new("the helper that changes the process was killed"),
				  "the program is sound; `hotseat accel stop` restores its code");
	if (!*message)
		return NULL;
	struct error *err = error_new("%s", message);
	err->system_code = (int)system_code;
	return *hint ? error_hint(err, "%s", hint) : err;
}

struct error *errand_run(const struct errand *errand)
{
	AUTO(fd_close)
	int lock = open(errand->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0)
		return error_errno("cannot lock %s", errand->lock_path);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot start a helper");
	AUTO(fd_close) int reader = ends[0];
	AUTO(fd_close) int writer = ends[1];

	struct signal_hold hold = signal_hold_start();
	pid_t child = fork();
	if (child == 0)
		serve(errand, lock, writer);
	struct error *err = child < 0 ? error_errno("cannot start a helper") : NULL;
	signal_hold_release(&hold);
	fd_close(&writer);
	return err ? err : read_answer(errand, child, reader);
}
