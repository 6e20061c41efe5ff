/// `mpirun hotseat causal -- PROGRAM`. All ranks must be slowed in the same windows, so the hotseat
/// of rank 0 experiments on them all. Each other one shows itself to that, and becomes its program.
#pragma once

#include "base/error.h"
#include "target/job.h"

/// For a rank other than 0. Afterwards the environment has what its program needs, and the next
/// program that this process executes is followed.
MUST_CHECK struct error *ranks_follow(const struct job_membership *job);

struct rank_sink {
	/// Called while the rank waits to exec.
	struct error *(*admit)(void *context, pid_t pid);
	void *context;
};

/// For rank 0. Waits for the others, and gives each the value of CAUSAL_VARIABLE. Fails if some are
/// missing, after it has admitted the rest.
MUST_CHECK struct error *ranks_gather(const struct job_membership *job, const char *session,
				      struct rank_sink sink);
