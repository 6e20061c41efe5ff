/// The gains of lines that were screened together. Any two of them are marked together in a quarter
/// of a round's windows, so in a whole round the effects of all other lines cancel.
#pragma once

#include "analysis/causal/contrasts.h"

struct screened_gain {
	/// Its place in `lines`.
	uint32_t line;
	uint32_t round;
	double gain;
};

/// Start with a zeroed one.
struct screening {
	/// One for each line and speed-up.
	contrast_list lines;
	struct index_map places;
	VEC(struct screened_gain) gains;
	uint32_t round_count;
};

/// Takes in the round that starts at a window, if it is a whole round of screening.
/// `reference_ns` is its cost with everything slowed.
void screen_round(struct screening *screening, const struct profile *profile,
		  const struct window_costs *costs, uint32_t first, double reference_ns);
/// Appends a contrast for each line.
void screening_conclude(struct screening *screening, contrast_list *out);
void screening_release(struct screening *screening);
