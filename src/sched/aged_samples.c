#include "sched/aged_samples.h"

#include <string.h>
#include <sys/param.h>

#include "base/random.h"

/// Pieces of a slice that are a horizon long stay or go as one, so that neighbours stay together,
/// and a thread that never switches is thinned too.
static bool is_kept(const struct aged_sample *sample, unsigned thinning)
{
	struct random by_slice = {~sample->slice};
	struct random by_piece = {random_next(&by_slice) + sample->age_ns / WARMUP_HORIZON_NS};
	return random_next(&by_piece) % (UINT64_C(1) << thinning) == 0;
}

static void halve(struct aged_samples *samples)
{
	samples->thinning++;
	size_t count = 0;
	VEC_FOREACH(sample, &samples->kept)
		if (is_kept(sample, samples->thinning))
			samples->kept.items[count++] = *sample;
	samples->kept.count = count;
}

void aged_samples_add(struct aged_samples *samples, const struct sampled_thread *thread,
		      const struct slice *slice, const struct point_sample *sample)
{
	samples->seen++;
	samples->work_seen += sample->is_work;
	if (!sample->is_work)
		samples->period_ns = sample->period_ns;
	struct aged_sample aged = {
		.location = sample->location,
		.age_ns = sample->time_ns - slice->start_ns,
		.slice = index_pair(thread->serial, (uint32_t)slice->number),
		.thread = thread->serial,
		.is_work = sample->is_work,
		.follows_preemption = slice->absence == ABSENCE_PREEMPTED,
	};
	memcpy(aged.registers, sample->registers->values, sizeof(aged.registers));
	if (sample->stack_top.size > 0)
		memcpy(aged.stack_slots, sample->stack_top.bytes,
		       MIN(sample->stack_top.size, sizeof(aged.stack_slots)));
	if (samples->kept.count >= MOST_AGED_SAMPLES)
		halve(samples);
	if (is_kept(&aged, samples->thinning))
		VEC_PUSH(&samples->kept, aged);
}

void aged_samples_release(struct aged_samples *samples)
{
	vec_release(&samples->kept);
}
