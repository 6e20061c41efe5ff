#include "target/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/job.h"
#include "target/proc.h"

static const int stopping_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int other_signals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

struct supervisor {
	int signal_fd;
	sigset_t original_mask;
	int ignored_signal;
	pid_t program;
	struct program_end end;
	atomic_bool ended;
	atomic_int interruption;
};

struct error *supervisor_new(struct supervisor **out)
{
	sigset_t watched;
	sigemptyset(&watched);
	for (size_t i = 0; i < ARRAY_LENGTH(stopping_signals); i++)
		sigaddset(&watched, stopping_signals[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(other_signals); i++)
		sigaddset(&watched, other_signals[i]);
	int signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		return error_errno("cannot watch for signals");

	struct supervisor *supervisor = memory_new(1, sizeof(*supervisor));
	supervisor->signal_fd = signal_fd;
	// With these two blocked, a write that cannot succeed fails and does not kill.
	sigset_t blocked = watched;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &blocked, &supervisor->original_mask);
	// While SIGCHLD is ignored, the kernel discards exit statuses.
	supervisor->ignored_signal = signal(SIGCHLD, SIG_DFL) == SIG_IGN ? SIGCHLD : 0;
	*out = supervisor;
	return NULL;
}

void supervisor_free(struct supervisor *supervisor)
{
	fd_close(&supervisor->signal_fd);
	free(supervisor);
}

struct error *supervisor_start(struct supervisor *supervisor, struct process_options options)
{
	options.signal_mask = &supervisor->original_mask;
	options.ignored_signal = supervisor->ignored_signal;
	struct error *err = process_start(&options, &supervisor->program);
	if (!err)
		supervisor->ended = false;
	return err;
}

pid_t supervisor_program(const struct supervisor *supervisor)
{
	return supervisor->program;
}

int supervisor_fd(const struct supervisor *supervisor)
{
	return supervisor->signal_fd;
}

/// The terminal signals the whole process group, and so do mpirun and a program that signals its
/// own. The program has then had its copy. But of a hangup, only the leader of the session is told.
static bool is_for_program(const struct supervisor *supervisor,
			   const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code == SI_KERNEL)
		return signal->ssi_signo == SIGALRM ||
		       (signal->ssi_signo == SIGHUP && getsid(0) == getpid());
	if (job_is_launcher((pid_t)signal->ssi_pid) && getpgid(supervisor->program) == getpgrp())
		return false;
	for (pid_t sender = (pid_t)signal->ssi_pid; sender > 0;
	     sender = (pid_t)proc_status_number(sender, "PPid"))
		if (sender == supervisor->program)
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

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * (NS_PER_MS / 1000);
}

static void reap_if_ended(struct supervisor *supervisor)
{
	// Look first: waiting would also take the news of a stop under ptrace.
	siginfo_t news = {0};
	if (waitid(P_PID, (id_t)supervisor->program, &news, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	    news.si_pid == 0 || news.si_code == CLD_TRAPPED)
		return;

	struct rusage usage = {0};
	wait4(supervisor->program, &supervisor->end.wait_status, 0, &usage);
	supervisor->end.user_ns = timeval_ns(usage.ru_utime);
	supervisor->end.system_ns = timeval_ns(usage.ru_stime);
	supervisor->end.voluntary_switches = (uint64_t)usage.ru_nvcsw;
	supervisor->end.involuntary_switches = (uint64_t)usage.ru_nivcsw;
	supervisor->end.peak_memory_bytes = (uint64_t)usage.ru_maxrss * PROC_KB_BYTES;
	supervisor->ended = true;
}

void supervisor_handle_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo signal;
	while (read(supervisor->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		int number = (int)signal.ssi_signo;
		if (number != SIGCHLD && asks_to_stop(number))
			supervisor->interruption = number;
		// Nobody else reaps the program, so its id cannot have gone to another process.
		if (!supervisor->program || supervisor->ended)
			continue;
		if (number == SIGCHLD)
			reap_if_ended(supervisor);
		else if (is_for_program(supervisor, &signal))
			kill(supervisor->program, number);
	}
}

void supervisor_await_signals(struct supervisor *supervisor)
{
	poll(&(struct pollfd){.fd = supervisor->signal_fd, .events = POLLIN}, 1, -1);
	supervisor_handle_signals(supervisor);
}

const struct program_end *supervisor_program_end(const struct supervisor *supervisor)
{
	return supervisor->ended ? &supervisor->end : NULL;
}

const struct program_end *supervisor_await_end(struct supervisor *supervisor)
{
	while (!supervisor->ended)
		supervisor_await_signals(supervisor);
	return &supervisor->end;
}

bool supervisor_was_interrupted(const struct supervisor *supervisor)
{
	return supervisor->interruption != 0;
}

int supervisor_interruption(const struct supervisor *supervisor)
{
	return supervisor->interruption;
}
