/// The samples of a trace, beside its calls.
#pragma once

#include "analysis/summary.h"
#include "profile/stacks.h"

/// Fills in the summary's CPU times. Weights of other metrics are passed over.
void summary_add_samples(struct summary *summary, const struct profile *profile,
			 const weight_list *weights);
