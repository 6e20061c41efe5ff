/// The limit that control groups put on a process's CPU time, in either version of them.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/// Where the files of the CPU controller are for one group.
struct cgroup_place {
	char *folder;
	/// The start of `folder` that is the mount point. No group above that can be seen.
	size_t mount_length;
	bool is_version_2;
};

/// Takes the texts of /proc/PID/cgroup and /proc/self/mountinfo. Returns false if the group is in
/// none of the mounts. Release *out either way.
bool cgroup_locate(const char *groups, const char *mounts, struct cgroup_place *out);
void cgroup_place_release(struct cgroup_place *place);

/// The tightest quota of the group and of those above it, in cores, or 0 if there is none.
double cgroup_quota_cores(const struct cgroup_place *place);

/// Follows the quota of threads cheaply. A zeroed one is ready.
struct cgroup_watch {
	struct buffer groups;
	struct cgroup_place place;
	bool is_located;
};

/// Returns false if the thread has gone.
bool cgroup_watch_quota(struct cgroup_watch *watch, pid_t tid, double *out_cores);
void cgroup_watch_release(struct cgroup_watch *watch);
