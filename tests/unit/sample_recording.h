/// Random recordings for property tests.
#pragma once

#include "profile/stacks.h"

struct recording_shape {
	size_t functions;
	size_t stacks;
	size_t weights;
};

/// A zeroed one is empty. It has two metrics, two modules and three threads.
struct sample_recording {
	struct profile profile;
	weight_list weights;
};

/// Adds about as many functions, stacks and weights as `shape` says. Stacks are recursive, inlined
/// and cut at random.
void sample_recording_grow(struct sample_recording *recording, struct recording_shape shape,
			   uint64_t *seed);
void sample_recording_release(struct sample_recording *recording);
