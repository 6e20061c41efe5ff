#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
	SIGNAL_STATUS_BASE = 128,
	EXEC_FAILED_STATUS = 127
};

/// Returns 0 if `path` can be executed, or else the errno that says why not.
static int executable_problem(const char *path)
{
	struct stat info;
	if (stat(path, &info) != 0 || access(path, X_OK) != 0)
		return errno;
	return S_ISREG(info.st_mode) ? 0 : EACCES;
}

struct error *process_find(const char *name, char **out)
{
	if (strchr(name, '/')) {
		errno = executable_problem(name);
		if (errno)
			return error_errno("cannot run %s", name);
		*out = string_copy(name);
		return NULL;
	}

	const char *search_path = getenv("PATH");
	AUTO(memory_release) char *folders = string_copy(search_path ? search_path : DEFAULT_PATH);
	int problem = ENOENT;
	char *rest = folders;
	for (const char *folder; *name && (folder = strsep(&rest, ":"));) {
		AUTO(memory_release)
		char *path = string_format("%s/%s", *folder ? folder : ".", name);
		int candidate_problem = executable_problem(path);
		if (candidate_problem == 0) {
			*out = TAKE(path);
			return NULL;
		}
		if (candidate_problem == EACCES && access(path, F_OK) == 0)
			problem = EACCES;
	}

	bool is_here = executable_problem(name) == 0;
	errno = problem;
	struct error *err = error_errno("cannot run %s", name);
	return is_here ? error_hint(err, "it is in this folder: write ./%s", name) : err;
}

static bool redirect(int from, int to)
{
	return from == 0 || dup2(from, to) >= 0;
}

/// A limit that is already lower stays.
static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) == 0 && value < limit.rlim_cur)
		setrlimit(resource, &(struct rlimit){value, value});
}

/// Runs in the child. Returns only on failure, with errno set.
static void exec_child(const struct process_options *options, pid_t parent)
{
	if (options->orphan_signal &&
	    (prctl(PR_SET_PDEATHSIG, options->orphan_signal) != 0 || getppid() != parent))
		return;
	if (options->niceness)
		setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + options->niceness);
	if (!redirect(options->stdin_fd, STDIN_FILENO) ||
	    !redirect(options->stdout_fd, STDOUT_FILENO) ||
	    !redirect(options->stderr_fd, STDERR_FILENO))
		return;
	if (options->folder && chdir(options->folder) != 0)
		return;
	for (char *const *setting = options->settings; setting && *setting; setting++)
		putenv(*setting);
	if (options->ignored_signal)
		signal(options->ignored_signal, SIG_IGN);
	if (options->signal_mask)
		sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
	if (options->cpu_limit_s) {
		lower_limit(RLIMIT_CPU, options->cpu_limit_s);
		lower_limit(RLIMIT_CORE, 0);
	}
	if (options->memory_limit_bytes)
		lower_limit(RLIMIT_DATA, options->memory_limit_bytes);
	execvpe(options->path ? options->path : options->argv[0], options->argv,
		options->environment ? options->environment : environ);
}

struct error *process_start(const struct process_options *options, pid_t *out)
{
	// The child reports a failed exec through this pipe; a successful one closes it.
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot start %s", options->argv[0]);
	AUTO(fd_close) int reader = ends[0];
	AUTO(fd_close) int writer = ends[1];

	int gate[2] = {-1, -1};
	if (options->before_exec && pipe2(gate, O_CLOEXEC) != 0)
		return error_errno("cannot start %s", options->argv[0]);
	AUTO(fd_close) int gate_reader = gate[0];
	AUTO(fd_close) int gate_writer = gate[1];

	pid_t parent = getpid();
	pid_t pid = fork();
	if (pid < 0)
		return error_errno("cannot start %s", options->argv[0]);
	if (pid == 0) {
		fd_close(&gate_writer);
		for (char byte;
		     gate_reader >= 0 && read(gate_reader, &byte, 1) < 0 && errno == EINTR;) {
		}
		exec_child(options, parent);
		int code = errno;
		_exit(fd_write_all(writer, &code, sizeof(code)) ? 0 : EXEC_FAILED_STATUS);
	}

	fd_close(&writer);
	if (options->before_exec)
		options->before_exec(options->context, pid, &gate_writer);
	fd_close(&gate_writer);
	int code;
	if (TEMP_FAILURE_RETRY(read(reader, &code, sizeof(code))) == sizeof(code)) {
		process_wait(pid);
		errno = code;
		return error_errno("cannot run %s",
				   options->path ? options->path : options->argv[0]);
	}
	*out = pid;
	return NULL;
}

int process_wait(pid_t pid)
{
	int wait_status;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0)) < 0)
		return EXEC_FAILED_STATUS;
	return process_shell_status(wait_status);
}

int process_shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

bool process_memory_is_limited(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool read_from_start(int fd, struct buffer *out)
{
	return lseek(fd, 0, SEEK_SET) == 0 && fd_read_all(fd, out);
}

struct error *process_capture(const struct process_options *options, struct process_output *out)
{
	// Memory files, unlike pipes, never block the program, whichever stream it fills first.
	AUTO(fd_close) int output_fd = memfd_create("stdout", MFD_CLOEXEC);
	AUTO(fd_close) int error_fd = memfd_create("stderr", MFD_CLOEXEC);
	if (output_fd < 0 || error_fd < 0)
		return error_errno("cannot start %s", options->argv[0]);

	struct process_options redirected = *options;
	redirected.stdout_fd = output_fd;
	redirected.stderr_fd = error_fd;
	redirected.orphan_signal = SIGTERM;
	pid_t pid = 0;
	struct error *err = process_start(&redirected, &pid);
	if (err)
		return err;

	AUTO(process_output_release) struct process_output output = {.status = process_wait(pid)};
	if (!read_from_start(output_fd, &output.standard_output) ||
	    !read_from_start(error_fd, &output.standard_error))
		return error_errno("cannot read the output of %s", options->argv[0]);
	*out = output;
	output = (struct process_output){0};
	return NULL;
}

void process_output_release(struct process_output *output)
{
	buffer_release(&output->standard_output);
	buffer_release(&output->standard_error);
}

struct error *process_private_file(const char *name, char **out)
{
	AUTO(memory_release) char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return error_hint(error_errno("cannot find hotseat's own folder"), "mount /proc");

	AUTO(memory_release) char *bin = path_folder(self);
	AUTO(memory_release) char *prefix = path_folder(bin);
	AUTO(memory_release) char *path = string_format("%s/lib/hotseat/%s", prefix, name);
	if (access(path, R_OK) != 0)
		return error_hint(
			error_errno("cannot find %s", path),
			"keep lib/hotseat beside hotseat's bin folder, or build hotseat again");
	*out = TAKE(path);
	return NULL;
}
