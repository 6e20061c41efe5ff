#include "causal/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/preload.h"
#include "wire/causal.h"

enum {
	PATIENCE_MS = 20000,
	/// Where the launcher does not say how many ranks there are, this much silence means all.
	LAST_RANK_MS = 2000,
	RETRY_MS = 5,
	SESSION_BYTES = 64,
};

struct meeting_place {
	struct sockaddr_un address;
	socklen_t size;
};

/// An abstract socket, which leaves nothing behind.
static struct meeting_place meeting_place(const struct job_membership *job)
{
	struct meeting_place place = {.address.sun_family = AF_UNIX};
	int length = snprintf(place.address.sun_path + 1, sizeof(place.address.sun_path) - 1,
			      "hotseat-causal-%u-%" PRIx64, (unsigned)geteuid(), job->id);
	place.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
	return place;
}

/// Returns 0 unless the other end is a process of this user's.
static pid_t peer_of(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
	return is_known && peer.uid == geteuid() ? peer.pid : 0;
}

static bool await_input(int fd, int patience_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms)) == 1;
}

static struct error *one_host_hint(struct error *err)
{
	return error_hint(err, "all ranks must run on one host, each under `hotseat causal`");
}

static bool await_leader(int fd, const struct job_membership *job)
{
	struct meeting_place place = meeting_place(job);
	for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += RETRY_MS) {
		if (connect(fd, (struct sockaddr *)&place.address, place.size) == 0)
			return peer_of(fd) != 0;
		poll(NULL, 0, RETRY_MS);
	}
	return false;
}

struct error *ranks_follow(const struct job_membership *job)
{
	AUTO(fd_close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	char session[SESSION_BYTES] = {0};
	if (fd < 0 || !await_leader(fd, job) || !await_input(fd, PATIENCE_MS) ||
	    recv(fd, session, sizeof(session) - 1, 0) <= 0)
		return one_host_hint(error_new("rank %u cannot reach rank 0", job->rank));

	AUTO(string_list_release) string_list settings = {0};
	struct error *err = preload_settings(CAUSAL_PRELOADED_LIBRARY, &settings);
	if (err)
		return err;
	VEC_FOREACH(setting, &settings) {
		char *value = *setting;
		const char *name = strsep(&value, "=");
		setenv(name, value, true);
	}
	setenv(CAUSAL_VARIABLE, session, true);
	// Under Yama, only an ancestor could otherwise inject the runtime into a static program.
	prctl(PR_SET_PTRACER, peer_of(fd));
	return NULL;
}

struct error *ranks_gather(const struct job_membership *job, const char *session,
			   struct rank_sink sink)
{
	struct meeting_place place = meeting_place(job);
	AUTO(fd_close) int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&place.address, place.size) != 0 ||
	    listen(listener, SOMAXCONN) != 0)
		return error_hint(error_errno("cannot wait for the other ranks"),
				  "if another job is starting, give each its own " JOB_VARIABLE);

	uint32_t count = 1;
	while (count != job->rank_count &&
	       await_input(listener, job->rank_count ? PATIENCE_MS : LAST_RANK_MS)) {
		AUTO(fd_close) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (fd < 0)
			return error_errno("cannot admit a rank");
		pid_t pid = peer_of(fd);
		if (!pid)
			continue;
		struct error *err = sink.admit(sink.context, pid);
		if (err)
			return err;
		send(fd, session, strlen(session), MSG_NOSIGNAL);
		count++;
	}
	if (count < job->rank_count)
		return one_host_hint(error_new("only %u of the %u ranks have come to rank 0", count,
					       job->rank_count));
	return NULL;
}
