/// Gives a thread's switches to the stacks at which they happen.
///
/// An ordinary user cannot have the kernel sample a switch. So a look at a blocked thread stands
/// for its voluntary switches since the last such look, and the last sample in a slice that ends by
/// preemption for its involuntary ones.
#pragma once

#include "sched/ledger.h"

/// The profile's metrics, in order. The first two are the sampler's.
enum sched_metric {
	SCHED_CPU_TIME,
	SCHED_OFF_CPU_TIME,
	SCHED_VOLUNTARY,
	SCHED_INVOLUNTARY,
};

struct thread_stacks {
	/// The switches that have been given to stacks.
	uint64_t voluntary;
	uint64_t involuntary;
	/// The voluntary ones that were too many for the last sample, and so of shorter waits.
	uint64_t held_back;
	/// The last sample of the current slice, or none.
	code_location_list frames;
	enum unwind_end end;
};

/// Set `recording`, and zero the rest.
struct switch_stacks {
	struct sample_sink recording;
	/// By the threads' serials.
	VEC(struct thread_stacks) threads;
};

/// Takes a sample of either of the sampler's metrics.
void switch_stacks_take(struct switch_stacks *stacks, const struct account *account,
			const struct sample *sample);
/// Call it once the switch is in the account.
void switch_stacks_end_slice(struct switch_stacks *stacks, const struct account *account);
void switch_stacks_end_thread(struct switch_stacks *stacks, const struct account *account);
void switch_stacks_release(struct switch_stacks *stacks);
