/// How well the ranks of a job work together, and what keeps them from it.
#pragma once

#include "analysis/mpi/rank_table.h"
#include "analysis/mpi/replay.h"
#include "analysis/summary.h"

// Ranks are named here by their places in the job.

struct rank_times {
	/// False if it has neither MPI calls nor samples.
	bool is_timed;
	/// From the end of MPI_Init to the start of MPI_Finalize, and the parts of that outside and
	/// inside MPI. They are of one thread.
	uint64_t span_ns;
	uint64_t useful_ns;
	uint64_t mpi_ns;
	/// Over all its threads: its own waiting, and that of others which it caused.
	uint64_t waiting_ns[WAIT_KIND_COUNT];
	double caused_ns;
	uint64_t sent_messages;
	uint64_t sent_bytes;
	bool initialized;
	bool finalized;
	/// An MPI call that never returned, or NO_INDEX.
	struct function_id stuck_in;
};

/// The metrics of the POP project. Each is NAN if it cannot be told.
struct efficiency {
	/// From CPU samples, as there are no MPI calls to go by.
	bool is_sampled;
	/// The longest span of any rank.
	uint64_t runtime_ns;
	/// Mean useful time over the greatest; the greatest over the runtime; their product.
	double load_balance;
	double communication;
	double parallel;
};

struct function_spread {
	struct function_id function;
	/// Wall time. It is partial if some rank did not trace the function from start to end.
	bool is_traced;
	bool is_partial;
	struct spread self;
	struct spread total;
	/// CPU time, with that of the MPI and C libraries given to the call that entered them.
	bool is_sampled;
	struct spread cpu;
};

/// The waits of one kind in one MPI function, called from one traced function.
struct wait_site {
	enum wait_kind kind;
	/// NO_INDEX for none.
	struct function_id call;
	struct function_id caller;
	uint64_t count;
	uint64_t waiting_ns;
};

enum cause_kind {
	CAUSE_FUNCTION,
	/// Code outside every traced function.
	CAUSE_UNTRACED,
	/// Traced functions with too little time to be compared one by one.
	CAUSE_MINOR,
	/// hotseat's own time.
	CAUSE_OWN,
	/// Unknown, as it lies between the threads of a rank.
	CAUSE_THREADS,
};

/// Work on one rank that made others wait.
struct cause {
	enum cause_kind kind;
	/// NO_INDEX unless that is its kind.
	struct function_id function;
	uint32_t place;
	/// Waiting for the rank, and waiting for those that it held up.
	double direct_ns;
	double indirect_ns;
	/// The part of these two that is put down to the function by samples, not by events.
	double sampled_ns;
	/// The rank's time in it beyond that of the median rank.
	double excess_ns;
};

static inline double cause_waiting_ns(const struct cause *cause)
{
	return cause->direct_ns + cause->indirect_ns;
}

typedef VEC(struct cause) cause_list;

struct parallel_summary {
	const struct job *job;
	/// By place.
	struct rank_times *ranks;
	struct efficiency efficiency;
	/// By function id, for those with any time.
	VEC(struct function_spread) functions;

	/// Some rank called MPI. Without that, all that follows is empty, except that the causes
	/// are the functions with a clear excess of samples.
	bool has_calls;
	struct alignment_summary alignment;
	struct replay_result replay;
	/// The spans of all threads that call MPI, with their waiting in MPI_Finalize.
	uint64_t time_ns;
	uint64_t waiting_ns;
	/// Each by falling time. The causes add up to all the waiting.
	VEC(struct wait_site) sites;
	cause_list causes;
};

/// Call it once, after job_finish(). `summary` is NULL for recordings. Borrows the job. Fails only
/// if a temporary file does; release *out even then.
MUST_CHECK struct error *parallel_analyse(struct job *job, const struct profile *profile,
					  const struct summary *summary, const weight_list *weights,
					  struct parallel_summary *out);
void parallel_summary_release(struct parallel_summary *parallel);
