/// Notices that a point's visits come in batches, with pauses between them. A window must then have
/// whole batches, or it would know nothing of what the program does in the pauses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	REMEMBERED_BATCHES = 3
};

/// From one pause's end to the next one's. All times here are as at full speed.
struct batch {
	double visits;
	double duration_ns;
	double pause_ns;
};

/// A zeroed one has seen nothing.
struct batches {
	/// Windows are to follow the batches.
	bool are_followed;
	/// The last reading found the first visits after a pause.
	bool has_new_batch;

	/// The last readings that found visits, and that found none.
	uint64_t moved_ns;
	uint64_t still_ns;
	/// Outside the pauses.
	double steady_ns;
	double steady_visits;
	size_t pause_count;
	struct batch current;
	/// The newest first.
	struct batch recent[REMEMBERED_BATCHES];
};

/// Takes in a reading. `slowdown` is the factor by which the program has been slowed.
void batches_note(struct batches *batches, uint64_t now_ns, uint64_t new_visits, double slowdown);
/// Follows them although they are irregular, if a whole one has been seen.
void batches_insist(struct batches *batches);
/// The longest of the recent batches. Only while they are followed.
double batches_period_ns(const struct batches *batches);
