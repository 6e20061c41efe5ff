#include "record/scribe.h"

#include <pthread.h>
#include <stdatomic.h>

#include "profile/facts.h"
#include "record/resolver.h"

static const char *const cut_facts[UNWIND_END_COUNT] = {
	[UNWIND_NO_MEMORY] = FACT_CUT_NO_MEMORY, [UNWIND_NO_REGISTER] = FACT_CUT_NO_REGISTER,
	[UNWIND_NO_RULE] = FACT_CUT_NO_RULE,	 [UNWIND_CORRUPT] = FACT_CUT_CORRUPT,
	[UNWIND_TOO_DEEP] = FACT_CUT_TOO_DEEP,
};

/// One location of the stack that is being built, outermost first.
struct level {
	struct resolved_location location;
	/// The stack up to and including it.
	struct stack_id stack;
};

struct scribe {
	struct profile *profile;
	struct profile_writer *writer;
	struct error *write_error;
	struct resolver resolver;
	/// From a thread's serial to its id.
	struct index_map threads;
	uint64_t ends[UNWIND_END_COUNT];

	VEC(struct level) levels;
	/// What the levels' stacks are built on, and from which level.
	struct stack_id base;
	size_t first_level;
	weight_list weights;

	/// While `is_busy`, the worker has all of the above, and this batch.
	struct sample_batch batch;
	atomic_bool is_busy;
	bool has_worker;
	pthread_t worker;
};

struct scribe *scribe_new(struct profile *profile, struct profile_writer *writer,
			  char *const *debug_folders, bool use_debuginfod)
{
	struct scribe *scribe = memory_new(1, sizeof(*scribe));
	scribe->profile = profile;
	scribe->writer = writer;
	scribe->resolver = (struct resolver){.profile = profile,
					     .debug_folders = debug_folders,
					     .use_debuginfod = use_debuginfod};
	return scribe;
}

static void join_worker(struct scribe *scribe)
{
	if (scribe->has_worker)
		pthread_join(scribe->worker, NULL);
	scribe->has_worker = false;
}

void scribe_free(struct scribe *scribe)
{
	join_worker(scribe);
	error_free(scribe->write_error);
	resolver_release(&scribe->resolver);
	index_map_release(&scribe->threads);
	vec_release(&scribe->levels);
	vec_release(&scribe->weights);
	sample_batch_release(&scribe->batch);
	free(scribe);
}

static void define_thread(struct scribe *scribe, const struct sampled_thread *sampled)
{
	uint32_t index = index_map_get(&scribe->threads, sampled->serial);
	if (index != NO_INDEX) {
		profile_set_fact(scribe->profile, (struct fact){.subject = FACT_OF_THREAD,
								.index = index,
								.name = FACT_THREAD_NAME,
								.text = sampled->name});
		return;
	}
	struct thread thread = {
		.pid = (uint32_t)sampled->pid,
		.tid = (uint32_t)sampled->tid,
		.name = sampled->name,
		.program = sampled->program,
	};
	index_map_put(&scribe->threads, sampled->serial,
		      profile_add_thread(scribe->profile, thread).index);
}

struct thread_id scribe_name_thread(struct scribe *scribe, const struct sampled_thread *thread)
{
	define_thread(scribe, thread);
	return (struct thread_id){index_map_get(&scribe->threads, thread->serial)};
}

static struct stack_id extend_stack(struct scribe *scribe, struct stack_id stack,
				    struct resolved_location location)
{
	const struct frame_id *frames = &scribe->resolver.frames.items[location.first_frame];
	for (uint32_t i = 0; i < location.frame_count; i++)
		stack = profile_intern_stack(scribe->profile, stack, frames[i]);
	return stack;
}

struct stack_id scribe_name_location(struct scribe *scribe, struct code_location location)
{
	return extend_stack(scribe, STACK_ROOT, resolver_find(&scribe->resolver, location));
}

/// Where the kernel has taken the thread's own stack away, its own frames are the whole stack.
/// Returns the first of them, or 0 for any other stack.
static size_t find_kernel_root(const struct scribe *scribe)
{
	size_t first = scribe->levels.count;
	bool is_replaced = false;
	for (; first > 0 && scribe->levels.items[first - 1].location.is_in_kernel; first--)
		is_replaced |= scribe->levels.items[first - 1].location.replaces_user_stack;
	return is_replaced ? first : 0;
}

static struct stack_id build_stack(struct scribe *scribe, const struct batched_sample *sample)
{
	size_t first = sample->end == UNWIND_COMPLETE ? 0 : find_kernel_root(scribe);
	enum unwind_end end = first > 0 ? UNWIND_COMPLETE : sample->end;
	scribe->ends[end] += sample->count;

	struct stack_id base = end == UNWIND_COMPLETE ? STACK_ROOT : STACK_CUT;
	bool can_share = base.index == scribe->base.index && first == scribe->first_level &&
			 sample->shared_frames > first;
	scribe->base = base;
	scribe->first_level = first;

	size_t next = can_share ? sample->shared_frames : first;
	struct stack_id stack = can_share ? scribe->levels.items[next - 1].stack : base;
	for (; next < scribe->levels.count; next++) {
		struct level *level = &scribe->levels.items[next];
		stack = extend_stack(scribe, stack, level->location);
		level->stack = stack;
	}
	return stack;
}

static void weigh_samples(struct scribe *scribe, const struct sample_batch *batch)
{
	const struct code_location *next_frame = batch->frames.items;
	scribe->weights.count = 0;
	VEC_FOREACH(sample, &batch->samples) {
		scribe->levels.count = sample->shared_frames;
		for (uint32_t i = 0; i < sample->own_frames; i++)
			VEC_PUSH(&scribe->levels,
				 (struct level){.location = resolver_find(&scribe->resolver,
									  *next_frame++)});
		VEC_PUSH(&scribe->weights,
			 (struct weight){
				 .thread = {index_map_get(&scribe->threads, sample->thread)},
				 .stack = build_stack(scribe, sample),
				 .metric = {sample->metric},
				 .samples = sample->count,
				 .value = sample->value,
			 });
	}
}

static void note_counts(struct scribe *scribe, const struct sample_batch *batch)
{
	struct profile *profile = scribe->profile;
	profile_set_count(profile, FACT_ELAPSED_NS, batch->elapsed_ns);
	profile_set_count(profile, FACT_LOST_SAMPLES, batch->counts.lost_samples);
	profile_set_count(profile, FACT_LOST_RECORDS, batch->counts.lost_records);
	profile_set_count(profile, FACT_THROTTLES, batch->counts.throttles);
	profile_set_count(profile, FACT_DEEP_SAMPLES, batch->counts.deep_samples);
	profile_set_count(profile, FACT_DEEP_STOPS, batch->counts.deep_stops);
	for (size_t end = 0; end < UNWIND_END_COUNT; end++)
		if (cut_facts[end])
			profile_set_count(profile, cut_facts[end], scribe->ends[end]);
	resolver_note_shortfalls(&scribe->resolver);
}

static void *write_batch(void *argument)
{
	struct scribe *scribe = argument;
	const struct sample_batch *batch = &scribe->batch;
	if (!scribe->write_error) {
		VEC_FOREACH(module, &batch->modules)
			resolver_add_module(&scribe->resolver, *module);
		VEC_FOREACH(thread, &batch->threads)
			define_thread(scribe, thread);
		resolver_forget_overwritten_files(&scribe->resolver);
		weigh_samples(scribe, batch);
		note_counts(scribe, batch);
		scribe->write_error = profile_writer_weights(scribe->writer, scribe->weights.items,
							     scribe->weights.count);
	}
	if (!scribe->write_error)
		scribe->write_error = profile_writer_flush(scribe->writer);
	scribe->is_busy = false;
	return NULL;
}

static void take_batch(struct scribe *scribe, struct sample_batch *batch)
{
	join_worker(scribe);
	struct sample_batch spent = scribe->batch;
	scribe->batch = *batch;
	*batch = spent;
	sample_batch_clear(batch);
}

void scribe_offer(struct scribe *scribe, struct sample_batch *batch)
{
	if (scribe->is_busy)
		return;
	take_batch(scribe, batch);
	scribe->is_busy = true;
	scribe->has_worker = pthread_create(&scribe->worker, NULL, write_batch, scribe) == 0;
	if (!scribe->has_worker)
		write_batch(scribe);
}

struct error *scribe_finish(struct scribe *scribe, struct sample_batch *batch)
{
	take_batch(scribe, batch);
	write_batch(scribe);
	return TAKE(scribe->write_error);
}
