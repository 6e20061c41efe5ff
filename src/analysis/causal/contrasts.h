/// Compares the windows of each round with each other, and averages each comparison over the
/// rounds. A slow spell of the machine, or a phase of the program, thus falls on both sides.
#pragma once

#include "analysis/causal/window_costs.h"
#include "base/estimate.h"

enum contrast_kind {
	/// The cost with everything slowed, over the slowdown times the plain cost.
	CONTRAST_SELF_CHECK,
	/// The share of the all-slowed cost that is saved by slowing the subject less.
	CONTRAST_DIRECT,
	/// The same from screening.
	CONTRAST_SCREENED,
	/// In the direct windows: by which share the work done for a visit fell.
	CONTRAST_WORK,
	/// By which share the cost grows for each share added to the subject's time.
	CONTRAST_SLOPE,
};

struct contrast {
	/// See subject_key(); 0 for the self-check.
	uint64_t subject_key;
	enum contrast_kind kind;
	/// 0 for the self-check and the slope.
	int speedup_percent;
	/// Of everything else.
	uint32_t slowdown;
	struct estimate mean;
	uint32_t rounds;
};

/// In order of subject, kind, speed-up and slowdown.
typedef VEC(struct contrast) contrast_list;

/// The caller releases the result.
contrast_list contrasts_take(const struct profile *profile, const struct window_costs *costs);
/// The one with the subject, kind, speed-up and slowdown of `wanted`, or NULL.
const struct contrast *contrasts_find(const contrast_list *contrasts, struct contrast wanted);
