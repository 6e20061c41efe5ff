/// How many cores a program may use, as that changes during its run.
#pragma once

#include "sched/ledger.h"
#include "target/cgroup.h"

struct core_limits {
	/// They held up to this time from the start of the run.
	uint64_t until_ns;
	double allowed_cpus;
	/// 0 if there is none.
	double quota_cores;
};

/// A zeroed one is empty.
struct cores {
	VEC(struct core_limits) history;
	struct cgroup_watch cgroup;
	uint64_t looked_ns;
};

/// Looks at the threads that have run since the last time, or at all if none has.
void cores_look(struct cores *cores, const struct ledger *ledger, uint64_t now_ns);
/// Sets the usable cores of the run and of its periods. If no thread was ever seen, they are
/// hotseat's own, which the program inherited.
void cores_finish(struct cores *cores, struct sched_run *run);
void cores_release(struct cores *cores);
