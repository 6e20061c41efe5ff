/// Puts the times of a job's ranks on one axis, so that nothing arrives before it was sent.
///
/// Ranks that read one clock, as those of a host do, are aligned exactly. Between clocks, offset
/// and drift are estimated from the order of events. Where a straight line is not enough, a clock
/// then steps forward.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct alignment;

/// One rank's part in a collective operation.
struct alignment_member {
	uint32_t rank;
	uint64_t enter_ns;
	uint64_t leave_ns;
	/// No member that needs can leave before every member that gives has entered.
	bool gives;
	bool needs;
};

struct alignment_summary {
	/// With one clock, all else is 0.
	size_t clock_count;
	/// The largest corrections to what the hosts' own clocks said. Drift is a ratio.
	double offset_ns;
	double drift;
	/// How often a clock had to step forward, and the most that one did in all.
	uint64_t step_count;
	double stepped_ns;
	/// How far a clock may still be from the first while it communicates, if drift is steady.
	/// INFINITY if the order of events does not bound that.
	double uncertainty_ns;
	/// Operations that still end before they begin, because they contradict each other.
	uint64_t unordered_count;
};

struct alignment *alignment_new(void);
void alignment_free(struct alignment *alignment);
DEFINE_RELEASE(alignment, alignment_free)

/// Reads the facts about the rank's clock. Memory follows the highest rank.
void alignment_add_rank(struct alignment *alignment, uint32_t rank, const struct profile *profile);
/// False if all ranks share a clock, so that the next two functions would change nothing.
bool alignment_needs_order(const struct alignment *alignment);

/// These take times as the files have them, in any order, once all ranks are added. What does not
/// fit in a few megabytes goes to a temporary file.
void alignment_add_order(struct alignment *alignment, uint32_t sender, uint64_t send_ns,
			 uint32_t receiver, uint64_t receive_ns);
void alignment_add_collective(struct alignment *alignment, const struct alignment_member *members,
			      size_t count);

/// Call it once. It fails only if the temporary file does.
MUST_CHECK struct error *alignment_solve(struct alignment *alignment,
					 struct alignment_summary *out);
/// Nanoseconds since the first rank began. It never decreases as `time_ns` grows.
uint64_t alignment_time(const struct alignment *alignment, uint32_t rank, uint64_t time_ns);
