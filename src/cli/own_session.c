#include "cli/own_session.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/process.h"

static int relay_signals(pid_t child, const sigset_t *signals)
{
	int wait_status = 0;
	while (waitpid(child, &wait_status, WNOHANG) == 0) {
		int number = sigwaitinfo(signals, NULL);
		if (number > 0 && number != SIGCHLD)
			kill(child, number);
	}
	return process_shell_status(wait_status);
}

bool own_session_enter(int *out_status)
{
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	const int relayed[] = {SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
			       SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
	sigset_t signals;
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LENGTH(relayed); i++)
		sigaddset(&signals, relayed[i]);
	// They stay blocked in the child, whose supervisor takes them.
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);

	pid_t parent = getpid();
	pid_t child = fork();
	if (child > 0) {
		*out_status = relay_signals(child, &signals);
		return false;
	}
	if (child == 0) {
		setsid();
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (getppid() != parent)
			raise(SIGTERM);
	}
	return true;
}
