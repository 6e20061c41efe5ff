/// Samples on their way from the thread that takes them to the one that names their addresses.
#pragma once

#include "profile/profile.h"
#include "sample/sampler.h"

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

/// Empties it, and keeps its memory.
void sample_batch_clear(struct sample_batch *batch);
void sample_batch_release(struct sample_batch *batch);

/// Gathers a sampler's samples into a batch, for the caller to exchange for an empty one now and
/// then. A zeroed one is empty.
struct batch_filler {
	struct sample_batch batch;
	/// From a thread's serial to the revision that has been in a batch.
	struct index_map sent_threads;
	uint32_t sent_modules;
	uint64_t dropped_samples;
};

/// Serves as a sample_sink's `take`, with the filler as its context.
void batch_filler_take(void *context, const struct sample *sample);
/// Adds the sampler's new modules and its counts.
struct sample_batch *batch_filler_complete(struct batch_filler *filler,
					   const struct sampler *sampler);
void batch_filler_release(struct batch_filler *filler);

/// The module as a profile has it. NULL stands for the addresses that are in no mapping.
struct module sampled_module_describe(const struct sampled_module *module);
