/// Finds the work that made ranks wait: the delay analysis of Böhme and others (ICPP 2010).
///
/// For each wait it compares what the late and the waiting actor did since they last met, and
/// divides the wait among the activities that took the late one longer. The part that is due to the
/// late one's own waiting is passed on to the causes of that, in a second pass from the end.
#pragma once

#include "analysis/mpi/replay.h"

/// Stands for the activities beyond the MAX_COMPARED_ACTIVITIES with the most time.
#define ACTIVITY_MINOR NO_INDEX
/// Stands for what a thread that did not initialise MPI was waiting for: mostly its rank's other
/// threads, of which its own calls say nothing.
#define ACTIVITY_THREADS (NO_INDEX - 1)

enum {
	MAX_COMPARED_ACTIVITIES = 127
};

/// What one activity of one actor cost the others. All of them add up to all the waiting.
struct delay_cost {
	uint32_t actor;
	uint32_t activity;
	/// Waiting for this actor, and waiting for those that it held up.
	double direct_ns;
	double indirect_ns;
	/// Its rank's time in the activity beyond that of the median rank, waiting apart. Only the
	/// first of a rank's costs for an activity has it.
	uint64_t excess_ns;
};

typedef VEC(struct delay_cost) delay_cost_list;

struct delays;

/// Both arrays are by actor, and are borrowed: its rank's place in the job, which only one that is
/// never replayed may lack, and whether another thread of that rank initialised MPI.
struct delays *delays_new(const struct call_log *log, const uint32_t *places,
			  const bool *is_helper);

// These take what a replay gives.
void delays_call(struct delays *delays, uint32_t actor, const struct logged_call *call);
void delays_wait(struct delays *delays, const struct wait_state *wait);
void delays_meeting(struct delays *delays, uint32_t group, const uint32_t *actors, size_t count);

/// Appends the costs that are not zero. Fails only if the temporary file does.
MUST_CHECK struct error *delays_finish(struct delays *delays, delay_cost_list *out);
void delays_free(struct delays *delays);
DEFINE_RELEASE(delays, delays_free)
