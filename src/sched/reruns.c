#include "sched/reruns.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "sched/repeated_input.h"
#include "target/scheduling.h"

enum {
	LAST_WORDS_BYTES = 200
};

struct reruns {
	const char *prepare;
	uint64_t usual_slice_ns;
	struct repeated_input *input;
	int null_fd;
	/// The standard error of the latest command.
	int error_fd;
	/// NULL before the first run has ended.
	struct supervisor *supervisor;
	int first_status;
	int failed_status;
};

/// ", after printing: LINE" with the last line of the latest command's standard error, or "". The
/// caller frees it.
static char *last_words(const struct reruns *reruns)
{
	char tail[LAST_WORDS_BYTES + 1] = "";
	off_t start = lseek(reruns->error_fd, 0, SEEK_END) - LAST_WORDS_BYTES;
	ssize_t size = pread(reruns->error_fd, tail, LAST_WORDS_BYTES, start > 0 ? start : 0);
	while (size > 0 && tail[size - 1] == '\n')
		tail[--size] = '\0';
	const char *line = strrchr(tail, '\n');
	return *tail ? string_format(", after printing: %s", line ? line + 1 : tail)
		     : string_copy("");
}

static struct error *discard_output(const struct reruns *reruns, struct process_options *out)
{
	if (ftruncate(reruns->error_fd, 0) != 0 || lseek(reruns->error_fd, 0, SEEK_SET) != 0)
		return error_errno("cannot use a temporary file");
	out->stdout_fd = reruns->null_fd;
	out->stderr_fd = reruns->error_fd;
	return NULL;
}

static struct error *check_not_interrupted(const struct reruns *reruns)
{
	if (!reruns->supervisor)
		return NULL;
	supervisor_handle_signals(reruns->supervisor);
	return supervisor_was_interrupted(reruns->supervisor) ? error_new("hotseat was interrupted")
							      : NULL;
}

static struct error *run_to_end(const struct reruns *reruns, const struct process_options *options,
				int *status_out)
{
	pid_t pid = 0;
	struct error *err = reruns->supervisor ? supervisor_start(reruns->supervisor, *options)
					       : process_start(options, &pid);
	if (err)
		return err;
	*status_out =
		pid ? process_wait(pid)
		    : process_shell_status(supervisor_await_end(reruns->supervisor)->wait_status);
	return check_not_interrupted(reruns);
}

static struct error *run_preparation(const struct reruns *reruns)
{
	if (!reruns->prepare)
		return NULL;
	char *argv[] = {"/bin/sh", "-c", (char *)reruns->prepare, NULL};
	struct process_options options = {.argv = argv, .stdin_fd = reruns->null_fd};
	int status = 0;
	struct error *err = discard_output(reruns, &options);
	if (!err)
		err = run_to_end(reruns, &options, &status);
	if (err || status == 0)
		return err;
	AUTO(memory_release) char *words = last_words(reruns);
	return error_new("the command of --prepare ended with status %d%s", status, words);
}

static struct error *open_streams(struct reruns *reruns)
{
	struct error *err = repeated_input_new(STDIN_FILENO, &reruns->input);
	if (err)
		return err;
	reruns->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (reruns->null_fd < 0)
		return error_errno("cannot open /dev/null");
	return scratch_file_new(&reruns->error_fd);
}

struct error *reruns_new(const char *prepare, int *stdin_fd_out, struct reruns **out)
{
	AUTO(reruns_release) struct reruns *reruns = memory_new(1, sizeof(*reruns));
	*reruns = (struct reruns){.prepare = prepare,
				  .usual_slice_ns = scheduling_slice_ns(),
				  .null_fd = -1,
				  .error_fd = -1};
	struct error *err = open_streams(reruns);
	if (!err)
		err = run_preparation(reruns);
	if (!err)
		err = repeated_input_begin_run(reruns->input, stdin_fd_out);
	if (err)
		return err;
	*out = TAKE(reruns);
	return NULL;
}

void reruns_free(struct reruns *reruns)
{
	repeated_input_release(&reruns->input);
	fd_close(&reruns->null_fd);
	fd_close(&reruns->error_fd);
	free(reruns);
}

struct error *reruns_end_first(struct reruns *reruns, struct supervisor *supervisor)
{
	reruns->supervisor = supervisor;
	scheduling_set_slice(reruns->usual_slice_ns);
	int wait_status = supervisor_await_end(supervisor)->wait_status;
	reruns->first_status = process_shell_status(wait_status);
	struct error *err = repeated_input_end_run(reruns->input);
	if (!err)
		err = check_not_interrupted(reruns);
	if (!err && WIFSIGNALED(wait_status))
		err = error_new("the first run was killed by signal %d", WTERMSIG(wait_status));
	return err;
}

struct error *reruns_begin(struct reruns *reruns, struct process_options *streams_out)
{
	struct error *err = check_not_interrupted(reruns);
	if (!err)
		err = run_preparation(reruns);
	if (!err)
		err = discard_output(reruns, streams_out);
	return err ? err : repeated_input_begin_run(reruns->input, &streams_out->stdin_fd);
}

struct error *reruns_end(struct reruns *reruns, int status)
{
	struct error *err = repeated_input_end_run(reruns->input);
	if (!err)
		err = check_not_interrupted(reruns);
	if (err || status == reruns->first_status)
		return err;
	reruns->failed_status = status;
	AUTO(memory_release) char *words = last_words(reruns);
	return error_hint(error_new("the program ended with status %d, not %d as at first%s",
				    status, reruns->first_status, words),
			  "if a run changes what the next one needs, undo that with --prepare");
}

int reruns_first_status(const struct reruns *reruns)
{
	return reruns->first_status;
}

int reruns_failed_status(const struct reruns *reruns)
{
	return reruns->failed_status;
}

uint64_t reruns_usual_slice_ns(const struct reruns *reruns)
{
	return reruns->usual_slice_ns;
}
