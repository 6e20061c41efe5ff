/// What would make a program lose less to switching, and how much. Each change is taken to remove
/// some of the switches, which are priced at what the run's switches cost.
#pragma once

#include "analysis/sched/habits.h"
#include "base/estimate.h"
#include "profile/sched_run.h"
#include "profile/trials.h"

/// A smaller share of the CPU time is not worth a change, unless that is only a pool's size.
#define LEAST_SAVING_SHARE 0.01

enum {
	/// ADVICE_LARGER_BATCHES is priced for batches this many times as large.
	ADVISED_BATCH_FACTOR = 10
};

/// A pool, or all of the program's threads.
struct advice_subject {
	/// NULL for all threads.
	const char *name;
	/// The most that were alive at once.
	size_t threads;
	struct sched_counts counts;
	struct habits habits;
	/// Its part of the run's indirect cost.
	double indirect_share;
};

struct advice_basis {
	const struct sched_run *run;
	/// The program's CPU time, and of that the kernel's, without what watching added.
	double cpu_s;
	double system_s;
	struct estimate direct_s;
	struct estimate indirect_s;
	bool is_lower_bound;

	struct advice_subject whole;
	VEC(struct advice_subject) pools;
	/// It has no rounds if there was no comparison.
	struct trials trials;
};

enum advice_kind {
	ADVICE_SMALLER_POOL,
	ADVICE_LARGER_BATCHES,
	ADVICE_STOP_YIELDING,
	ADVICE_LONGER_SLICES,
	ADVICE_OWN_CPUS,
};

struct advice {
	enum advice_kind kind;
	struct advice_subject subject;
	/// For a smaller pool: its size.
	size_t threads;
	/// How many are expected to go.
	double switches;
	/// In core-seconds. The bounds are those of the costs, widened by the switches that may or
	/// may not go.
	struct estimate saving_s;
	/// For a smaller pool: the part of the value that is spinning, and the part of the upper
	/// bound that is other time in the kernel, such as that of each thread's own memory.
	double spinning_s;
	double kernel_s;
	/// Another part of the upper bound: its memory would come to fit the shared cache.
	double cache_s;
	/// It comes from the comparison.
	bool is_measured;
	/// The indirect cost in it is one, so more than the upper bound may be saved.
	bool is_lower_bound;
};

typedef VEC(struct advice) advice_list;

/// The largest saving first. They are alternatives, and do not add up. Guard the result with
/// vec_release().
advice_list advice_find(const struct advice_basis *basis);
