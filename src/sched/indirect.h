/// The time that a run lost to cold caches, added up loop by loop.
#pragma once

#include "profile/sched_costs.h"
#include "sched/aged_samples.h"

/// A share of the loss, at one place in one thread.
struct cold_charge {
	uint32_t thread;
	struct code_location location;
	double samples;
};

/// All is counted in samples of time.
struct indirect_loss {
	struct warmup_loss loss;
	/// Samples of work, which only add to the overhead.
	double work_samples;
	/// The samples that fell due in the kernel.
	double after_system_calls;
	/// What was lost in the loops that each method was used for.
	double by_method[SPEED_METHOD_COUNT];
	/// Code that may have been cold throughout, less what it is known to have lost.
	double never_warm;
	/// All time at accesses to memory, within the horizon.
	double at_accesses;
	/// Code that had too few samples or could not be read, unless its slices were long.
	double not_compared;
	/// For the loops whose loss stands out from the noise.
	VEC(struct cold_charge) charges;
};

/// `files` has an item for each module, which may be NULL. This reorders the samples.
/// The caller releases the result.
struct indirect_loss indirect_loss_find(struct aged_samples *samples,
					const struct elf_file *const *files, size_t file_count);
void indirect_loss_release(struct indirect_loss *loss);
