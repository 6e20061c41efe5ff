#include "target/perf_alert.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"

/// It is ignored by default, so a stray one does no harm.
enum {
	ALERT_SIGNAL = SIGURG
};

static bool open_signal_fd(struct perf_alert *alert)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, ALERT_SIGNAL);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	alert->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	alert->has_fd = alert->fd >= 0;
	return alert->has_fd;
}

void perf_alert_set(struct perf_alert *alert, const struct perf_group *group, bool is_on)
{
	if (is_on == alert->is_on || (!alert->has_fd && !open_signal_fd(alert)))
		return;
	alert->is_on = is_on;
	// Events that were inherited follow the setting of the one that they came from.
	const struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = gettid()};
	VEC_FOREACH(source, &group->sources)
		if (source->event < group->request.event_count &&
		    group->request.events[source->event] == event_cpu_time() &&
		    fcntl(source->fd, F_SETOWN_EX, &owner) == 0 &&
		    fcntl(source->fd, F_SETSIG, ALERT_SIGNAL) == 0)
			fcntl(source->fd, F_SETFL, is_on ? O_ASYNC : 0);
}

void perf_alert_acknowledge(const struct perf_alert *alert)
{
	struct signalfd_siginfo info;
	ssize_t ignored = read(alert->fd, &info, sizeof(info));
	(void)ignored;
}

void perf_alert_release(struct perf_alert *alert)
{
	if (alert->has_fd)
		fd_close(&alert->fd);
	*alert = (struct perf_alert){0};
}
