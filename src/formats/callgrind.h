/// Writes Callgrind's format, which KCachegrind and callgrind_annotate read: one part, with the
/// costs of all threads by instruction and line.
#pragma once

#include <stdio.h>

#include "profile/costs.h"

struct callgrind_counts {
	uint64_t functions;
	/// Calls that have a cost but began before the counting did. They are written as one call.
	uint64_t unseen_calls;
};

/// Has addresses if the profile is a count, and every metric that has a cost. Gives up once `out`
/// has an error, which the caller checks.
struct callgrind_counts callgrind_write(const struct profile *profile, const cost_list *costs,
					FILE *out);
