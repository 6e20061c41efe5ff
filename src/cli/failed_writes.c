#include "cli/failed_writes.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

static void do_nothing(int number)
{
	(void)number;
}

static void end_if_unread(int number)
{
	int saved_errno = errno;
	struct pollfd output = {.fd = STDOUT_FILENO};
	if (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP))) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved_errno;
}

/// Unlike SIG_IGN, a handler is not passed on by exec.
static void handle_unless_ignored(int number, void (*handler)(int))
{
	if (signal(number, handler) == SIG_IGN)
		signal(number, SIG_IGN);
}

void failed_writes_survive(bool answers_on_standard_output)
{
	handle_unless_ignored(SIGXFSZ, do_nothing);
	handle_unless_ignored(SIGPIPE, answers_on_standard_output ? end_if_unread : do_nothing);
}
