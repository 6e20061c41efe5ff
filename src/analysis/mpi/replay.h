/// Goes through the MPI calls of all ranks in the order of time. It matches each message with its
/// receive and each collective with its members, and finds who waited for whom.
///
/// Memory follows the pairs of ranks that communicate and the operations in flight.
#pragma once

#include "analysis/mpi/job.h"
#include "analysis/mpi/log_reader.h"

enum wait_kind {
	/// A receive, or a wait for one, began before the send.
	WAIT_LATE_SENDER,
	/// A send, or a wait for one, was still going on when the receive was posted.
	WAIT_LATE_RECEIVER,
	WAIT_BARRIER,
	/// At a collective in which all get from all.
	WAIT_N_TO_N,
	/// For the root of a broadcast or a scatter.
	WAIT_LATE_BROADCAST,
	/// The root of a reduction or a gather, for the last to give.
	WAIT_EARLY_REDUCE,
	WAIT_FINALIZE,
	WAIT_KIND_COUNT,
};

static inline bool wait_is_between_two(enum wait_kind kind)
{
	return kind == WAIT_LATE_SENDER || kind == WAIT_LATE_RECEIVER;
}

/// It ends at the moment at which the late actor begins its latest call.
struct wait_state {
	enum wait_kind kind;
	uint32_t waiter;
	uint32_t late;
	/// The activities of the waiter's call and of its caller.
	uint32_t activity;
	uint32_t caller;
	uint64_t duration_ns;
};

struct matched_message {
	uint32_t sender;
	uint32_t receiver;
	/// The start of the call that sent it, and the end of the one in which it came.
	uint64_t send_ns;
	uint64_t receive_ns;
	uint32_t tag;
	uint64_t bytes;
};

/// Any of the functions may be NULL. They are called one at a time, but perhaps in another
/// thread.
struct replay_listener {
	void *context;
	void (*call)(void *context, uint32_t actor, const struct logged_call *call);
	void (*wait)(void *context, const struct wait_state *wait);
	/// Follows the waits of a collective: these actors have just met in that group.
	void (*meeting)(void *context, uint32_t group, const uint32_t *actors, size_t count);
	void (*message)(void *context, const struct matched_message *message);
	void (*collective)(void *context, const struct alignment_member *members, size_t count);
};

/// A cell of the communication matrix.
struct traffic {
	/// Ranks.
	uint32_t sender;
	uint32_t receiver;
	uint64_t messages;
	uint64_t bytes;
	/// How long the receiver waited for these messages.
	uint64_t late_sender_ns;
};

typedef VEC(struct traffic) traffic_list;

struct replay_counts {
	uint64_t messages;
	uint64_t bytes;
	uint64_t unmatched_sends;
	uint64_t unmatched_receives;
	/// Matched messages that are received before they are sent, or with another size.
	uint64_t backward_messages;
	uint64_t resized_messages;
	uint64_t collectives;
	/// Those that some member has no record of, or has as another kind.
	uint64_t incomplete_collectives;
};

struct replay_result {
	struct replay_counts counts;
	/// By sender, then by receiver.
	traffic_list matrix;
};

/// Brings the job's clocks onto one axis. Call it once, after job_finish().
MUST_CHECK struct error *replay_align(struct job *job, const struct profile *profile,
				      struct alignment_summary *out);
/// Replays on that axis. Fails only if the log's temporary file does. Guard out->matrix with
/// vec_release(), even after a failure.
MUST_CHECK struct error *replay_run(struct job *job, const struct profile *profile,
				    const struct replay_listener *listener,
				    struct replay_result *out);
