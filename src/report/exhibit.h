/// All that was read and worked out of the profiles of one kind, as the page and the table of
/// several profiles take it. It borrows everything, and what a kind lacks is NULL.
#pragma once

#include "analysis/causal/causal_runs.h"
#include "analysis/causal/curves.h"
#include "analysis/comparison.h"
#include "analysis/mpi/parallel.h"
#include "analysis/stack_set.h"
#include "analysis/tracks.h"
#include "formats/saved_prediction.h"

#define KIND_DIFF "diff"

struct exhibit {
	/// As the user named them.
	const string_list *paths;
	/// hotseat wrote each of the files here, for this user, so their source paths are no trap.
	bool is_own;
	/// Settled. A trace's call tree is among them, and a count's estimated paths.
	const struct stack_set *stacks;
	/// The profile's first, unless the user has named one.
	struct metric_id metric;
	bool is_metric_named;

	const struct summary *summary;
	/// A page joins their spans further until it has room for them.
	struct tracks *tracks;
	const struct cost_set *costs;
	const struct parallel_summary *parallel;
	/// Their ids are those of `stacks`.
	const struct causal_runs *causal;
	const struct curves *curves;

	/// Its functions are those of `stacks`, as analysis/paired_stacks.h makes them.
	const struct comparison *comparison;
	const struct exhibit *sides[SIDE_COUNT];
};

static inline const struct profile *exhibit_profile(const struct exhibit *exhibit)
{
	return &exhibit->stacks->profile;
}

static inline const struct metric *exhibit_metric(const struct exhibit *exhibit)
{
	return &exhibit_profile(exhibit)->metrics.items[exhibit->metric.index];
}

static inline struct profile_sums exhibit_sums(const struct exhibit *exhibit)
{
	return (struct profile_sums){exhibit_profile(exhibit), &exhibit->stacks->weights,
				     exhibit->summary, exhibit->costs};
}

/// "recording", "comparison", "pprof profile".
const char *exhibit_noun(const struct exhibit *exhibit);
/// "Recording of ./solver 100". The caller frees it.
char *exhibit_title(const struct exhibit *exhibit, size_t command_width);
/// The unit of a metric's values once they are divided by metric_divisor().
const char *exhibit_unit(const struct metric *metric);
