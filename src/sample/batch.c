#include "sample/batch.h"

#include "profile/imported.h"

/// Samples that wait for a reader that is held up, as by a download, are dropped beyond this.
#define LARGEST_BATCH_BYTES ((size_t)256 << 20)

static void sample_batch_add(struct sample_batch *batch, const struct sample *sample)
{
	code_location_list *last = &batch->last_stack;
	const struct code_location *outermost = &sample->frames[sample->frame_count - 1];
	size_t shared = 0;
	while (shared < last->count && shared < sample->frame_count &&
	       code_location_equals(last->items[shared], *(outermost - shared)))
		shared++;

	last->count = shared;
	for (size_t i = shared; i < sample->frame_count; i++) {
		VEC_PUSH(last, *(outermost - i));
		VEC_PUSH(&batch->frames, *(outermost - i));
	}
	VEC_PUSH(&batch->samples, (struct batched_sample){
					  .thread = sample->thread->serial,
					  .metric = sample->metric,
					  .count = sample->count,
					  .value = sample->value,
					  .shared_frames = (uint32_t)shared,
					  .own_frames = (uint32_t)(sample->frame_count - shared),
					  .end = sample->end,
				  });
}

static size_t sample_batch_bytes(const struct sample_batch *batch)
{
	return batch->frames.count * sizeof(*batch->frames.items) +
	       batch->samples.count * sizeof(*batch->samples.items);
}

void sample_batch_clear(struct sample_batch *batch)
{
	batch->modules.count = 0;
	batch->threads.count = 0;
	batch->samples.count = 0;
	batch->frames.count = 0;
	batch->last_stack.count = 0;
}

void sample_batch_release(struct sample_batch *batch)
{
	vec_release(&batch->modules);
	vec_release(&batch->threads);
	vec_release(&batch->samples);
	vec_release(&batch->frames);
	vec_release(&batch->last_stack);
}

void batch_filler_take(void *context, const struct sample *sample)
{
	struct batch_filler *filler = context;
	if (sample_batch_bytes(&filler->batch) > LARGEST_BATCH_BYTES) {
		filler->dropped_samples += sample->count;
		return;
	}
	const struct sampled_thread *thread = sample->thread;
	if (index_map_get(&filler->sent_threads, thread->serial) != thread->revision) {
		index_map_put(&filler->sent_threads, thread->serial, thread->revision);
		VEC_PUSH(&filler->batch.threads, *thread);
	}
	sample_batch_add(&filler->batch, sample);
}

struct sample_batch *batch_filler_complete(struct batch_filler *filler,
					   const struct sampler *sampler)
{
	struct sample_batch *batch = &filler->batch;
	while (filler->sent_modules < sampler_module_count(sampler))
		VEC_PUSH(&batch->modules, sampler_module(sampler, filler->sent_modules++));
	batch->counts = sampler_counts(sampler);
	batch->counts.lost_samples += filler->dropped_samples;
	return batch;
}

void batch_filler_release(struct batch_filler *filler)
{
	sample_batch_release(&filler->batch);
	index_map_release(&filler->sent_threads);
}

struct module sampled_module_describe(const struct sampled_module *module)
{
	return (struct module){
		.path = module ? module->path : UNKNOWN_MODULE_PATH,
		.build_id = module && module->file ? elf_file_build_id(module->file) : "",
	};
}
