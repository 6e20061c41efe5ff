#include "target/supervisor.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "target/segment.h"

static const int stopping_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int other_signals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

struct supervisor {
	pid_t pid;
	_Atomic uint32_t *doorbell;
	sigset_t watched;
	pthread_t watcher;
	int wait_status;
	atomic_bool ended;
	atomic_bool interrupted;
	atomic_bool closing;
};

/// Returns 0 if the process has gone.
static pid_t parent_of(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/status", pid);
	AUTO(buffer_release) struct buffer status = {0};
	AUTO(error_release) struct error *err = file_read(path, &status);
	const char *field = err ? NULL : strstr(buffer_text(&status), "\nPPid:");
	return field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
}

/// When a terminal closes, the kernel tells only the leader of its session.
static bool is_hangup_of_leader(const siginfo_t *signal)
{
	return signal->si_signo == SIGHUP && getsid(0) == getpid();
}

/// The terminal signals the whole process group, and so does a program that signals its own. The
/// program has then had its copy.
static bool is_for_program(const struct supervisor *supervisor, const siginfo_t *signal)
{
	if (signal->si_code == SI_KERNEL)
		return signal->si_signo == SIGALRM || is_hangup_of_leader(signal);
	for (pid_t sender = signal->si_pid; sender > 0; sender = parent_of(sender))
		if (sender == supervisor->pid)
			return false;
	return true;
}

static bool asks_to_stop(int number)
{
	struct sigaction action;
	if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(stopping_signals); i++)
		if (stopping_signals[i] == number)
			return true;
	return false;
}

static void handle_signal(struct supervisor *supervisor, const siginfo_t *signal)
{
	if (asks_to_stop(signal->si_signo))
		supervisor->interrupted = true;
	// Only this thread reaps, so the id cannot have gone to another process.
	if (supervisor->ended)
		return;
	if (signal->si_signo == SIGCHLD)
		supervisor->ended = waitpid(supervisor->pid, &supervisor->wait_status, WNOHANG) ==
				    supervisor->pid;
	else if (is_for_program(supervisor, signal))
		kill(supervisor->pid, signal->si_signo);
}

static void *watch(void *argument)
{
	struct supervisor *supervisor = argument;
	while (!supervisor->closing) {
		siginfo_t signal;
		if (sigwaitinfo(&supervisor->watched, &signal) < 0)
			continue;
		handle_signal(supervisor, &signal);
		++*supervisor->doorbell;
		futex_wake_all(supervisor->doorbell);
	}
	return NULL;
}

static void block_signals(struct supervisor *supervisor, sigset_t *original_mask)
{
	sigemptyset(&supervisor->watched);
	for (size_t i = 0; i < ARRAY_LENGTH(stopping_signals); i++)
		sigaddset(&supervisor->watched, stopping_signals[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(other_signals); i++)
		sigaddset(&supervisor->watched, other_signals[i]);

	// With these two blocked, a write that cannot succeed fails and does not kill.
	sigset_t blocked = supervisor->watched;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &blocked, original_mask);
	// While SIGCHLD is ignored, the kernel discards exit statuses.
	signal(SIGCHLD, SIG_DFL);
}

struct error *supervisor_start(char *const *argv, char *const *settings, _Atomic uint32_t *doorbell,
			       struct supervisor **out)
{
	AUTO(memory_release) struct supervisor *supervisor = memory_new(1, sizeof(*supervisor));
	supervisor->doorbell = doorbell;
	sigset_t original_mask;
	block_signals(supervisor, &original_mask);

	struct process_options options = {
		.argv = argv,
		.settings = settings,
		.signal_mask = &original_mask,
	};
	struct error *err = process_start(&options, &supervisor->pid);
	if (err)
		return err;

	errno = pthread_create(&supervisor->watcher, NULL, watch, supervisor);
	if (errno)
		return error_hint(error_errno("cannot start a thread to watch %s", argv[0]),
				  "it runs on as process %d; see `ulimit -u`", supervisor->pid);
	*out = TAKE(supervisor);
	return NULL;
}

void supervisor_free(struct supervisor *supervisor)
{
	supervisor->closing = true;
	pthread_kill(supervisor->watcher, SIGCHLD);
	pthread_join(supervisor->watcher, NULL);
	free(supervisor);
}

bool supervisor_has_ended(const struct supervisor *supervisor, int *wait_status)
{
	if (!supervisor->ended)
		return false;
	*wait_status = supervisor->wait_status;
	return true;
}

bool supervisor_was_interrupted(const struct supervisor *supervisor)
{
	return supervisor->interrupted;
}
