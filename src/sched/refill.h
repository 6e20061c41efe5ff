/// Adds up what a count with simulated turns says that cold caches cost.
#pragma once

#include "analysis/cost_set.h"

#define S_PER_PS 1e-12

struct refill_time {
	double likely_s;
	/// If all misses overlap of which that is not known, and if none does.
	double least_s;
	double most_s;
};

struct refill_sums {
	struct refill_time total;
	/// By function of the count's profile.
	VEC(double) likely_s;
	uint64_t instructions;
};

struct refill_sums refill_add_up(const struct profile *profile, const struct cost_set *costs);
void refill_sums_release(struct refill_sums *sums);
