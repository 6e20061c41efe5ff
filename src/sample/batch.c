#include "sample/batch.h"

void sample_batch_add(struct sample_batch *batch, const struct sample *sample)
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

size_t sample_batch_bytes(const struct sample_batch *batch)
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
