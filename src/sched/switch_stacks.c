#include "sched/switch_stacks.h"

#include <sys/param.h>

#include "base/clock.h"

static void record_switches(const struct switch_stacks *stacks, struct sample sample,
			    uint64_t switches, uint64_t *recorded)
{
	sample.count = 1;
	sample.value = switches - *recorded;
	*recorded = switches;
	if (sample.value > 0)
		stacks->recording.take(stacks->recording.context, &sample);
}

/// A wait is the likelier to be seen the longer it is, so it stands for about as many others as fit
/// into the sample's time. Twice that leaves room for luck. Further switches wait for other
/// samples.
static uint64_t most_switches(const struct account *account, const struct sample *sample)
{
	if (account->state != STATE_AWAY ||
	    code_location_equals(sample->frames[0], BRIEF_WAITS_LOCATION))
		return UINT64_MAX;
	return 2 * sample->value / MAX(clock_now_ns() - account->since_ns, 1);
}

void switch_stacks_take(struct switch_stacks *stacks, const struct account *account,
			const struct sample *sample)
{
	while (stacks->threads.count <= account->thread->serial)
		VEC_PUSH(&stacks->threads, (struct thread_stacks){0});
	struct thread_stacks *thread = &stacks->threads.items[account->thread->serial];
	if (sample->metric == SCHED_OFF_CPU_TIME) {
		struct sample blocked = *sample;
		blocked.metric = SCHED_VOLUNTARY;
		uint64_t switches = MIN(account->counts.voluntary - thread->voluntary,
					most_switches(account, sample));
		record_switches(stacks, blocked, thread->voluntary + switches, &thread->voluntary);
		thread->held_back = account->counts.voluntary - thread->voluntary;
		return;
	}
	thread->frames.count = 0;
	for (size_t i = 0; i < sample->frame_count; i++)
		VEC_PUSH(&thread->frames, sample->frames[i]);
	thread->end = sample->end;
}

void switch_stacks_end_slice(struct switch_stacks *stacks, const struct account *account)
{
	if (account->thread->serial >= stacks->threads.count)
		return;
	struct thread_stacks *thread = &stacks->threads.items[account->thread->serial];
	if (thread->frames.count > 0 && account->state == STATE_WAITING)
		record_switches(stacks,
				(struct sample){.thread = account->thread,
						.metric = SCHED_INVOLUNTARY,
						.frames = thread->frames.items,
						.frame_count = thread->frames.count,
						.end = thread->end},
				account->counts.involuntary, &thread->involuntary);
	thread->frames.count = 0;
}

void switch_stacks_end_thread(struct switch_stacks *stacks, const struct account *account)
{
	if (account->thread->serial >= stacks->threads.count)
		return;
	struct thread_stacks *thread = &stacks->threads.items[account->thread->serial];
	record_switches(stacks,
			(struct sample){.thread = account->thread,
					.metric = SCHED_VOLUNTARY,
					.frames = &BRIEF_WAITS_LOCATION,
					.frame_count = 1},
			thread->voluntary + thread->held_back, &thread->voluntary);
	vec_release(&thread->frames);
	*thread = (struct thread_stacks){0};
}

void switch_stacks_release(struct switch_stacks *stacks)
{
	VEC_FOREACH(thread, &stacks->threads)
		vec_release(&thread->frames);
	vec_release(&stacks->threads);
}
