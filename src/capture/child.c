#include "capture/child.h"

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static volatile sig_atomic_t running_pid;
static volatile sig_atomic_t caught_signal;
/// What hotseat was started with, and passes on.
static int ignored_signal;

static void pass_on(int number, siginfo_t *info, void *context)
{
	(void)context;
	caught_signal = number;
	// What the terminal sends has reached the whole process group already.
	if (running_pid && info->si_code != SI_KERNEL)
		kill(running_pid, number);
}

struct error *child_start(const struct process_options *options, pid_t *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(ending_signals); i++) {
		struct sigaction old;
		struct sigaction action = {.sa_sigaction = pass_on,
					   .sa_flags = SA_SIGINFO | SA_RESTART};
		if (sigaction(ending_signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(ending_signals[i], &action, NULL);
	}
	// An ignored SIGCHLD, which is inherited, would make the status unknowable.
	if (signal(SIGCHLD, SIG_DFL) == SIG_IGN)
		ignored_signal = SIGCHLD;

	struct process_options as_given = *options;
	as_given.ignored_signal = ignored_signal;
	struct error *err = process_start(&as_given, out);
	if (err)
		return err;
	running_pid = *out;
	if (caught_signal)
		kill(*out, caught_signal);
	return NULL;
}

int child_wait(pid_t pid)
{
	int status = process_wait(pid);
	running_pid = 0;
	return status;
}

bool child_was_interrupted(void)
{
	return caught_signal != 0;
}

void child_resume_interrupt(void)
{
	struct sigaction now;
	for (size_t i = 0; i < ARRAY_LENGTH(ending_signals); i++)
		if (sigaction(ending_signals[i], NULL, &now) == 0 && now.sa_sigaction == pass_on)
			signal(ending_signals[i], SIG_DFL);
	if (caught_signal)
		raise(caught_signal);
}
