/// Weights that may be negative, as those of a difference of two profiles are.
#pragma once

#include "formats/import/import.h"

/// Start with a zeroed one. It holds the negative ones until all are known.
struct signed_weights {
	weight_list negative;
	uint64_t negative_sum;
};

/// `weight.value` is the magnitude.
void signed_weights_add(struct signed_weights *weights, struct import *import, struct weight weight,
			bool is_negative);
/// Takes each stack's negative values from its positive ones. A metric in which some stack is left
/// below zero becomes a pair, as profile/imported.h has it. Call it once, after the last weight.
void signed_weights_finish(struct signed_weights *weights, struct import *import);
void signed_weights_release(struct signed_weights *weights);

/// Makes a pair of each metric that `is_signed`. Sets, for each, the new index of itself or of its
/// increase. Returns false if the file is refused for that.
MUST_CHECK bool signed_metrics_split(struct import *import, const bool *is_signed,
				     uint32_t *new_ids);
