/// Finding, starting and waiting for other programs.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/// How to start a program. What is left zero is inherited.
struct process_options {
	/// NULL-terminated; argv[0] is looked up in PATH.
	char *const *argv;
	/// The file to run in place of argv[0], and its whole environment in place of ours.
	const char *path;
	char *const *environment;
	/// "NAME=value" settings on top of our own environment; NULL-terminated.
	char *const *settings;
	const char *folder;
	/// Descriptors that become the program's streams.
	int stdin_fd;
	int stdout_fd;
	int stderr_fd;
	const sigset_t *signal_mask;
	/// A signal for the program to ignore.
	int ignored_signal;
	/// The program is killed after this much CPU time, and leaves no core file.
	unsigned cpu_limit_s;
	/// The program's allocations fail beyond this.
	size_t memory_limit_bytes;
	/// Added to our own nice value.
	int niceness;
	/// The program gets this signal when the thread that started it ends.
	int orphan_signal;
	/// Called in the parent. The child does not exec until *gate_fd is closed or this returns.
	void (*before_exec)(void *context, pid_t child, int *gate_fd);
	void *context;
};

/// Finds a program as the shell would. The caller frees *out. The error's system_code is ENOENT
/// if there is no such program, and another one if it cannot be run.
MUST_CHECK struct error *process_find(const char *name, char **out);

/// Starts a program. An error's system_code is the reason that exec gave.
MUST_CHECK struct error *process_start(const struct process_options *options, pid_t *out);

/// Waits for a child to end, and returns its status as the shell would.
int process_wait(pid_t pid);

/// Turns a status from waitpid() into the exit status, or 128 plus the signal.
int process_shell_status(int wait_status);

/// Whether `ulimit -v` is set, which may be why a large program does not load.
bool process_memory_is_limited(void);

struct process_output {
	int status;
	struct buffer standard_output;
	struct buffer standard_error;
};

/// Runs a program to its end and collects what it prints. A failing status is not an error. If
/// hotseat ends first, the program gets SIGTERM.
MUST_CHECK struct error *process_capture(const struct process_options *options,
					 struct process_output *out);
void process_output_release(struct process_output *output);

/// The path of a file that is installed with hotseat, in lib/hotseat beside its bin folder.
/// The caller frees *out.
MUST_CHECK struct error *process_private_file(const char *name, char **out);
