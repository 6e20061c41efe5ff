/// The conditions that `hotseat sched --compare` runs a program under.
#pragma once

#include "base/error.h"
#include "profile/trials.h"
#include "target/cpu_choice.h"

struct side_request {
	/// Numbers of CPUs. One is compared with all that are allowed; of several, the largest is
	/// the baseline. None stands for half of those allowed.
	VEC(uint64_t) cpu_counts;
	/// Each is NAME=VALUE, and makes a side.
	string_list settings;
};

void side_request_release(struct side_request *request);

/// What the machine offers.
struct side_offer {
	/// As cpu_choose() takes it.
	const char *cpu_folder;
	cpu_set_t allowed;
	bool has_long_slices;
};

MUST_CHECK struct error *side_offer_find(struct side_offer *out);

struct side_plan {
	/// It has no rounds yet, and borrows the request's settings.
	struct trials trials;
	cpu_set_t cpus[MAX_TRIAL_SIDES];
	cpu_set_t allowed;
};

/// Fails if the request cannot be met, or leaves nothing to compare.
MUST_CHECK struct error *sides_plan(const struct side_request *request,
				    const struct side_offer *offer, struct side_plan *out);

/// Which side runs at a place of a round. Over the rounds each side takes each place, and follows
/// each other side, equally often, so neither a drift nor what a run leaves behind favours one.
size_t sides_at(size_t side_count, size_t round, size_t place);
