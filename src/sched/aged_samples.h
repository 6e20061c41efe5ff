/// The samples of a run, kept until its end with the time since each one's switch-in.
#pragma once

#include "sample/observer.h"
#include "sched/slice.h"
#include "sched/warmup.h"

enum {
	/// Beyond this, whole slices are left out at random. They take 40 MB.
	MOST_AGED_SAMPLES = 1 << 17
};

/// A zeroed one is empty.
struct aged_samples {
	VEC(struct aged_sample) kept;
	/// Those that are left out included.
	uint64_t seen;
	/// The part of them that is of work.
	uint64_t work_seen;
	uint64_t period_ns;
	/// One in two to the power of this is kept.
	unsigned thinning;
};

void aged_samples_add(struct aged_samples *samples, const struct sampled_thread *thread,
		      const struct slice *slice, const struct point_sample *sample);
void aged_samples_release(struct aged_samples *samples);
