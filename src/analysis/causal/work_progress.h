/// Where visits differ much in size, a window's few visits say little about its progress. The work
/// that was done in it says much, if all work is done for the visits. That of a thread which spins,
/// stands by or runs ahead is not, and then the work for each visit changes with the experiment.
#pragma once

#include "analysis/causal/contrasts.h"
#include "analysis/causal/line_totals.h"

/// The contrasts with work in place of visits. They hold for all phases of the program together.
/// Returns false if the visits are even, or contradict them. The caller releases *out.
bool work_progress_compare(const struct profile *profile, const struct line_totals *totals,
			   const struct window_costs *costs, contrast_list *out);
