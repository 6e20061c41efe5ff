#include "sample/deep.h"

#include "base/clock.h"

/// A stop stands for no sample that is further from it in time.
#define WINDOW_NS (100 * NS_PER_MS)
/// The mean pause between stops: for a thread that is always deep, and at the least.
#define LONGEST_PAUSE_NS (10 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
/// With less deep time than this in the window, one stop that will do is enough.
#define LITTLE_DEEP_NS (10 * NS_PER_MS)

enum {
	CALLERS_COMPARED = 16,
	PREPARED_BYTES = 252 * 1024
};

struct held_sample {
	struct deep_shortfall shortfall;
	code_location_list frames;
};

struct deep_stop {
	uint64_t time_ns;
	uint64_t stack_pointer;
	uint64_t reach;
	enum unwind_end end;
	code_location_list frames;
};

struct deep_state {
	/// Both oldest first.
	VEC(struct held_sample) held;
	VEC(struct deep_stop) stops;
	/// When the thread was last asked to stop, and when it may be again.
	uint64_t asked_ns;
	uint64_t next_stop_ns;
};

static bool hit_limit(const struct deep_shortfall *shortfall)
{
	return shortfall->copy_bytes == shortfall->copy_limit_bytes;
}

void deep_prepare(struct task *task, uint64_t stack_pointer)
{
	if (!task->stack_is_prepared && stack_pointer > PREPARED_BYTES)
		proc_touch_pages(task->thread.tid, stack_pointer, stack_pointer - PREPARED_BYTES);
	task->stack_is_prepared = true;
}

void deep_hold(struct sampling *sampling, struct task *task, const struct deep_shortfall *shortfall)
{
	if (!task->deep)
		task->deep = memory_new(1, sizeof(*task->deep));
	struct held_sample held = {.shortfall = *shortfall};
	code_locations_copy(&sampling->frames, &held.frames);
	VEC_PUSH(&task->deep->held, held);
	sampling->held_samples++;
	if (!hit_limit(shortfall) && shortfall->missing >= shortfall->copy_end)
		proc_touch_pages(task->thread.tid, shortfall->copy_end, shortfall->missing);
}

static uint64_t distance_ns(const struct deep_stop *stop, const struct held_sample *held)
{
	uint64_t sample_ns = held->shortfall.time_ns;
	return stop->time_ns > sample_ns ? stop->time_ns - sample_ns : sample_ns - stop->time_ns;
}

/// True if the kernel's copy would have failed at the stop as it did for the sample. Any other stop
/// is in code that is sampled well enough already, and would count twice.
static bool can_stand_for(const struct deep_stop *stop, const struct held_sample *held)
{
	const struct deep_shortfall *shortfall = &held->shortfall;
	if (distance_ns(stop, held) > WINDOW_NS || stop->reach < stop->stack_pointer)
		return false;
	if (hit_limit(shortfall))
		return stop->reach - stop->stack_pointer >= shortfall->copy_limit_bytes;
	return stop->stack_pointer <= shortfall->copy_end && stop->reach >= shortfall->copy_end;
}

/// How many of the innermost callers agree. Threads stop more often at some places than they run
/// there, such as at system calls. Choosing a stop that looks like the sample corrects for that.
static size_t likeness(const struct deep_stop *stop, const struct held_sample *held)
{
	const struct code_location *own = held->frames.items + held->shortfall.kernel_frames;
	size_t count = held->frames.count - held->shortfall.kernel_frames;
	size_t next = 1;
	while (next <= CALLERS_COMPARED && next < count && next < stop->frames.count &&
	       code_location_equals(own[next], stop->frames.items[next]))
		next++;
	return next - 1;
}

/// Returns NULL if none will do.
static const struct deep_stop *best_stop(const struct deep_state *deep,
					 const struct held_sample *held)
{
	const struct deep_stop *best = NULL;
	size_t best_likeness = 0;
	VEC_FOREACH(stop, &deep->stops) {
		if (!can_stand_for(stop, held))
			continue;
		size_t score = likeness(stop, held);
		if (!best || score > best_likeness ||
		    (score == best_likeness && distance_ns(stop, held) < distance_ns(best, held))) {
			best = stop;
			best_likeness = score;
		}
	}
	return best;
}

static void settle(struct sampling *sampling, const struct task *task, struct held_sample *held)
{
	const struct deep_stop *stop = best_stop(task->deep, held);
	sampling_emit(sampling, task, stop ? &stop->frames : &held->frames,
		      (struct sample){.metric = held->shortfall.metric,
				      .count = 1,
				      .value = held->shortfall.value,
				      .end = stop ? stop->end : UNWIND_NO_MEMORY});
	sampling->counts.deep_samples += stop != NULL;
	sampling->held_samples--;
	vec_release(&held->frames);
}

/// Settles the samples from before a time, and drops the stops that no later sample can use.
static void settle_before(struct sampling *sampling, struct task *task, uint64_t before_ns)
{
	struct deep_state *deep = task->deep;
	size_t kept = 0;
	VEC_FOREACH(held, &deep->held) {
		if (held->shortfall.time_ns < before_ns)
			settle(sampling, task, held);
		else
			deep->held.items[kept++] = *held;
	}
	deep->held.count = kept;

	kept = 0;
	VEC_FOREACH(stop, &deep->stops) {
		if (stop->time_ns + WINDOW_NS < before_ns)
			vec_release(&stop->frames);
		else
			deep->stops.items[kept++] = *stop;
	}
	deep->stops.count = kept;
}

static uint64_t held_time_ns(const struct deep_state *deep)
{
	uint64_t sum_ns = 0;
	VEC_FOREACH(held, &deep->held)
		sum_ns += held->shortfall.value;
	return sum_ns;
}

static bool wants_stop(const struct deep_state *deep)
{
	if (held_time_ns(deep) >= LITTLE_DEEP_NS)
		return true;
	VEC_FOREACH(held, &deep->held)
		if (!best_stop(deep, held))
			return true;
	return false;
}

/// The pause does not depend on what the last stop found, or stops would gather where deep phases
/// begin. Its mean follows the share of time that is deep, to find the thread so at a steady rate.
static uint64_t next_pause_ns(struct sampling *sampling, const struct deep_state *deep)
{
	uint64_t mean_ns = LONGEST_PAUSE_NS * held_time_ns(deep) / WINDOW_NS;
	mean_ns = mean_ns < SHORTEST_PAUSE_NS ? SHORTEST_PAUSE_NS : mean_ns;
	return sampling_random_pause_ns(sampling,
					mean_ns < LONGEST_PAUSE_NS ? mean_ns : LONGEST_PAUSE_NS);
}

static void stop_if_due(struct sampling *sampling, struct task *task, uint64_t now_ns)
{
	struct deep_state *deep = task->deep;
	if (now_ns < deep->next_stop_ns || !wants_stop(deep))
		return;
	struct task_status status;
	deep->asked_ns = now_ns;
	deep->next_stop_ns = now_ns + next_pause_ns(sampling, deep);
	if (proc_task_status(task->thread.pid, task->thread.tid, &status) && status.state == 'R' &&
	    !task_request_stop(task, STOP_FOR_DEEP_STACK))
		deep->next_stop_ns = now_ns + WINDOW_NS;
}

uint64_t deep_serve(struct sampling *sampling, uint64_t now_ns)
{
	uint64_t next_ns = UINT64_MAX;
	for (size_t i = 0; i < sampling->tasks.tasks.count && sampling->held_samples > 0; i++) {
		struct task *task = sampling->tasks.tasks.items[i];
		struct deep_state *deep = task->deep;
		// A thread that waits for a CPU stops once it gets one, just where it was.
		if (!deep || task->stop_reasons)
			continue;
		settle_before(sampling, task, now_ns - WINDOW_NS);
		stop_if_due(sampling, task, now_ns);
		if (deep->held.count > 0 && deep->next_stop_ns > now_ns &&
		    deep->next_stop_ns < next_ns)
			next_ns = deep->next_stop_ns;
	}
	return next_ns;
}

void deep_take_stop(struct sampling *sampling, struct task *task, uint64_t stack_pointer,
		    struct unwind_result result)
{
	struct deep_state *deep = task->deep;
	struct deep_stop stop = {
		// The thread has not run since it was asked to stop.
		.time_ns = deep->asked_ns,
		.stack_pointer = stack_pointer,
		.reach = result.reach,
		.end = result.end,
	};
	bool is_of_use = false;
	VEC_FOREACH(held, &deep->held)
		is_of_use |= can_stand_for(&stop, held);
	if (!is_of_use)
		return;

	code_locations_copy(&sampling->frames, &stop.frames);
	VEC_PUSH(&deep->stops, stop);
	sampling->counts.deep_stops++;
}

void deep_end(struct sampling *sampling, struct task *task)
{
	if (!task->deep)
		return;
	settle_before(sampling, task, UINT64_MAX);
	vec_release(&task->deep->held);
	vec_release(&task->deep->stops);
	free(task->deep);
}
