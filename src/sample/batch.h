/// Samples on their way from the thread that takes them to the one that names their addresses.
#pragma once

#include "sample/sample.h"

struct batched_sample {
	/// The thread's serial.
	uint32_t thread;
	uint32_t metric;
	uint64_t count;
	uint64_t value;
	/// So many outermost frames are those of the sample before it in the batch.
	uint32_t shared_frames;
	/// The others are next in the batch's frames, outermost first.
	uint32_t own_frames;
	enum unwind_end end;
};

/// A zeroed batch is empty.
struct sample_batch {
	/// Those that are new since the last batch, in the order of their indices.
	VEC(const struct sampled_module *) modules;
	/// Those that are new or renamed.
	VEC(struct sampled_thread) threads;
	VEC(struct batched_sample) samples;
	code_location_list frames;
	struct sampler_counts counts;
	uint64_t elapsed_ns;

	/// The last sample's stack, outermost first.
	code_location_list last_stack;
};

void sample_batch_add(struct sample_batch *batch, const struct sample *sample);
size_t sample_batch_bytes(const struct sample_batch *batch);
/// Empties it, and keeps its memory.
void sample_batch_clear(struct sample_batch *batch);
void sample_batch_release(struct sample_batch *batch);
