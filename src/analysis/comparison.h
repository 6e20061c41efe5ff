/// Two profiles side by side. They may be of different builds, in different folders.
///
/// Modules are the same if their base names are, up to a library's version; so are two programs
/// that are each left over. Functions are the same if their module and symbol are, and among
/// namesakes the base name of their source file.
#pragma once

#include "analysis/measurement.h"
#include "base/error.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT,
};

struct change {
	uint64_t values[SIDE_COUNT];
	/// Half the width of the 95 % interval that sampling gives the difference, or 0.
	double margin;
};

static inline int64_t change_difference(const struct change *change)
{
	return (int64_t)(change->values[SIDE_NEW] - change->values[SIDE_OLD]);
}

/// The difference over the old value. It is infinite for a rise from 0.
double change_ratio(const struct change *change);
/// False unless the metric is sampled.
bool change_is_noise(const struct change *change);

struct compared_function {
	/// In the comparison's own profile.
	struct function_id id;
	/// Zeroed where the function is not in that profile.
	struct function_measure sides[SIDE_COUNT];
	struct change self;
	/// It stands for all the code without names of a module whose builds differ.
	bool is_pooled;
	/// Both figures are of the whole run.
	bool is_comparable;
};

/// Start with a zeroed one.
struct comparison {
	const struct profile *sides[SIDE_COUNT];
	/// The metrics that both have, with the chosen one first, and the rows' functions.
	struct profile profile;
	/// By metric.
	VEC(struct change) totals;
	/// In the first metric, by falling size of the change; those within noise come last.
	VEC(struct compared_function) functions;
	/// By function of each side: its id in `profile`, or NO_INDEX if it has no row.
	uint32_t *function_ids[SIDE_COUNT];
	/// What one sample of the first metric stands for; 0 if it is not sampled.
	double sample_values[SIDE_COUNT];
};

/// `metric` is a name, or NULL for the first of the old profile that the new one has too. Borrows
/// the profiles.
MUST_CHECK struct error *comparison_compute(const struct profile_sums sums[SIDE_COUNT],
					    const char *metric, struct comparison *out);
void comparison_release(struct comparison *comparison);

/// The name by which a module is matched, for the caller to free.
char *module_family(const struct module *module);
