/// Writes folded stacks, which flamegraph.pl, inferno and speedscope read: a line for each path of
/// functions, outermost first and joined by semicolons, then a space and its value.
#pragma once

#include <stdio.h>

#include "profile/stacks.h"

struct folded_counts {
	uint64_t lines;
	/// Functions on those lines whose names had to be changed.
	uint64_t changed_names;
};

/// With `is_net` the metric is an increase, and its decrease is taken from it.
/// Gives up once `out` has an error, which the caller checks.
struct folded_counts folded_write(const struct profile *profile, const weight_list *weights,
				  struct metric_id metric, bool is_net, FILE *out);
