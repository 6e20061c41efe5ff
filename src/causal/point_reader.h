/// Reads the progress points that the processes count in shared memory.
#pragma once

#include "causal/engine.h"
#include "target/tick_clock.h"

struct point_state {
	char *name;
	/// The balance's sum of times at the last reading, with those in flight as departing then.
	uint64_t cycle_sum;
	int64_t in_flight_cycles;
	/// For a point that is sampled.
	int64_t sampled_ns;
	uint64_t last_in_flight;
};

/// Set the first three members, and zero the rest.
struct point_reader {
	struct causal_session *session;
	/// Started, and of the time-stamp counter.
	struct tick_clock clock;
	/// The counter is not alike on all processors, so all latencies are sampled.
	bool distrusts_clock;
	VEC(struct point_state) points;
	uint64_t sampled_at_ns;
};

/// Takes note of how many requests are in flight. Returns false if no point depends on that.
bool point_reader_sample(struct point_reader *reader);
/// Sets the reading's time, points and lost visits.
void point_reader_read(struct point_reader *reader, struct engine_reading *reading);
void point_reader_release(struct point_reader *reader);
