/// The runs of `hotseat sched --compare`: one program, timed under several conditions (the sides)
/// in each of several rounds. They are stored as facts of the run.
#pragma once

#include "profile/profile.h"

enum {
	MAX_TRIAL_SIDES = 8,
	MAX_TRIAL_ROUNDS = 1000,
};

/// Each side but the first differs from the first in one of these.
struct trial_side {
	uint32_t cpus;
	/// 0 for the usual time slices.
	uint64_t slice_ns;
	/// NAME=VALUE for the environment, or NULL.
	const char *setting;
	/// Some of its CPUs are hardware threads of one core.
	bool shares_cores;
};

enum trial_measure {
	TRIAL_ELAPSED_NS,
	TRIAL_USER_NS,
	TRIAL_SYSTEM_NS,
	TRIAL_VOLUNTARY,
	TRIAL_INVOLUNTARY,
	TRIAL_MEASURE_COUNT,
};

/// One run, by the kernel's own account.
struct trial {
	uint64_t measures[TRIAL_MEASURE_COUNT];
};

struct trial_round {
	struct trial sides[MAX_TRIAL_SIDES];
};

struct trials {
	/// The first is the baseline.
	struct trial_side sides[MAX_TRIAL_SIDES];
	size_t side_count;
	/// Only whole ones.
	VEC(struct trial_round) rounds;
};

const char *trial_measure_name(enum trial_measure measure);
/// "2 CPUs, 100 ms slices". The caller frees it.
char *trial_side_label(const struct trial_side *side);

void trials_release(struct trials *trials);

/// Stores the sides and the last round, so call it after each round.
void trials_store_last_round(const struct trials *trials, struct profile *profile);
/// Returns false if the profile has no whole round. *out borrows the profile's strings.
bool trials_load(const struct profile *profile, struct trials *out);
