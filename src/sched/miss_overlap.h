/// Tells from a count's instructions whether the misses of one of them can overlap. A processor
/// fetches ten lines at once in the time of one, but only if it knows their addresses.
#pragma once

#include "analysis/cost_set.h"

enum miss_overlap {
	/// Nothing on the way to the instruction's next run waits for what it loads.
	OVERLAP_FULL,
	/// Its addresses come from a chain of loads, each of which waits for the last.
	OVERLAP_NONE,
	/// An unpredictable branch waits for it, or the way could not be followed.
	OVERLAP_UNKNOWN,
};

/// Set the first two members, which it borrows, and zero the rest.
struct overlap_finder {
	const struct profile *profile;
	/// Its first metric is the instructions.
	const struct cost_set *costs;
	struct index_map site_by_place;
};

/// Follows the most frequent way from the instruction back to itself.
enum miss_overlap overlap_find(struct overlap_finder *finder, struct site_id site);
void overlap_finder_release(struct overlap_finder *finder);
