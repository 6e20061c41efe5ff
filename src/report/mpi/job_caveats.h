/// What is wrong with a job's ranks, and what limits its analysis.
#pragma once

#include "analysis/mpi/parallel.h"

enum rank_state {
	RANK_COMPLETE,
	RANK_MISSING,
	/// Its file, or the measuring, ends before the program did.
	RANK_CUT_SHORT,
	/// By a fault of its own, or by a signal from outside.
	RANK_CRASHED,
	RANK_KILLED,
	RANK_ABORTED,
	/// It exited with a status other than 0, or without MPI_Finalize.
	RANK_FAILED,
};

struct rank_fate {
	enum rank_state state;
	/// Completes "rank N: ...". NULL for a rank that is complete. The caller frees it.
	char *cause;
};

/// `times` may be NULL.
struct rank_fate rank_fate(const struct job *job, uint32_t rank, const struct profile *profile,
			   const struct rank_times *times);

/// "rank 3", or "ranks 0-3,8", with no more than about `width` columns of numbers. The ranks rise.
/// The caller frees it.
char *describe_ranks(const uint32_t *ranks, size_t count, size_t width);

/// A sentence for each way in which ranks ended badly, and each file that could not be read.
/// `ranks` is by place, and may be NULL. Guard the result with string_list_release().
string_list job_rank_warnings(const struct job *job, const struct profile *profile,
			      const struct rank_times *ranks);
/// The same for whatever did not match in a replay.
string_list job_replay_warnings(const struct job *job, const struct replay_counts *counts);
/// What was done to the clocks, or NULL if there is only one. The caller frees it.
char *describe_alignment(const struct alignment_summary *alignment);
/// The first host with more ranks than CPUs, or NULL. The caller frees it.
char *describe_crowding(const struct job *job);
