#include "sample/deep.h"

#include <sys/param.h>

#include "base/clock.h"

/// A sample waits this long for a stop, and takes one that is as near to it in time. If there is
/// none, the same holds with the second figure.
#define WINDOW_NS (100 * NS_PER_MS)
#define WIDE_WINDOW_NS NS_PER_S
/// The mean pause between stops: for a thread that is always deep, and at the least.
#define LONGEST_PAUSE_NS (10 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
/// With less deep time than this in the window, a thread is deep only now and then.
#define LITTLE_DEEP_NS (20 * NS_PER_MS)
/// After that, a thread is likely to have moved on from where it was sampled.
#define FRESH_NS (500 * NS_PER_US)
/// How long to stay alert for the next sample of a thread that is deep now and then.
#define ALERT_NS (2 * NS_PER_S)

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
	bool read_below_rsp;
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
	/// False if the last attempt was refused.
	bool can_be_stopped;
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
	if (!task->deep) {
		task->deep = memory_new(1, sizeof(*task->deep));
		task->deep->can_be_stopped = true;
	}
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
	if (shortfall->missing < shortfall->copy_end - shortfall->copy_bytes)
		return stop->read_below_rsp;
	if (stop->reach < stop->stack_pointer)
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
					 const struct held_sample *held, uint64_t window_ns)
{
	const struct deep_stop *best = NULL;
	size_t best_likeness = 0;
	VEC_FOREACH(stop, &deep->stops) {
		if (distance_ns(stop, held) > window_ns || !can_stand_for(stop, held))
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

/// `stop` is NULL to give the sample as it is.
static void settle(struct sampling *sampling, const struct task *task, struct held_sample *held,
		   const struct deep_stop *stop)
{
	sampling_emit(sampling, task, stop ? &stop->frames : &held->frames,
		      (struct sample){.metric = held->shortfall.metric,
				      .count = 1,
				      .value = held->shortfall.value,
				      .end = stop ? stop->end : UNWIND_NO_MEMORY});
	sampling->counts.deep_samples += stop != NULL;
	sampling->held_samples--;
	vec_release(&held->frames);
}

static bool settle_if_due(struct sampling *sampling, const struct task *task,
			  struct held_sample *held, uint64_t now_ns)
{
	if (held->shortfall.time_ns + WINDOW_NS > now_ns)
		return false;
	const struct deep_stop *stop = best_stop(task->deep, held, WINDOW_NS);
	if (!stop)
		stop = best_stop(task->deep, held, WIDE_WINDOW_NS);
	bool may_wait =
		task->deep->can_be_stopped && held->shortfall.time_ns + WIDE_WINDOW_NS > now_ns;
	if (!stop && may_wait)
		return false;
	settle(sampling, task, held, stop);
	return true;
}

/// Settles the samples that have waited long enough, and drops the stops that none can use.
static void settle_due(struct sampling *sampling, struct task *task, uint64_t now_ns)
{
	struct deep_state *deep = task->deep;
	size_t kept = 0;
	VEC_FOREACH(held, &deep->held)
		if (!settle_if_due(sampling, task, held, now_ns))
			deep->held.items[kept++] = *held;
	deep->held.count = kept;

	kept = 0;
	VEC_FOREACH(stop, &deep->stops) {
		if (stop->time_ns + WIDE_WINDOW_NS + WINDOW_NS < now_ns)
			vec_release(&stop->frames);
		else
			deep->stops.items[kept++] = *stop;
	}
	deep->stops.count = kept;
}

static uint64_t recent_deep_ns(const struct deep_state *deep, uint64_t now_ns)
{
	uint64_t sum_ns = 0;
	VEC_FOREACH(held, &deep->held)
		if (held->shortfall.time_ns + WINDOW_NS > now_ns)
			sum_ns += held->shortfall.value;
	return sum_ns;
}

static void ask_to_stop(struct task *task, uint64_t now_ns)
{
	struct deep_state *deep = task->deep;
	deep->asked_ns = now_ns;
	deep->can_be_stopped = task_request_stop(task, STOP_FOR_DEEP_STACK);
	if (!deep->can_be_stopped)
		deep->next_stop_ns = now_ns + WINDOW_NS;
}

/// The pause does not depend on what the last stop found, or stops would gather where deep phases
/// begin. Its mean follows the share of time that is deep, to find the thread so at a steady rate.
static void stop_at_random(struct sampling *sampling, struct task *task, uint64_t deep_ns,
			   uint64_t now_ns)
{
	uint64_t mean_ns = MAX(LONGEST_PAUSE_NS * deep_ns / WINDOW_NS, SHORTEST_PAUSE_NS);
	task->deep->next_stop_ns =
		now_ns + sampling_random_pause_ns(sampling, MIN(mean_ns, LONGEST_PAUSE_NS));
	struct task_status status;
	if (proc_task_status(task->thread.pid, task->thread.tid, &status) && status.state == 'R')
		ask_to_stop(task, now_ns);
}

static void stop_after_sample(struct sampling *sampling, struct task *task, uint64_t now_ns)
{
	struct deep_state *deep = task->deep;
	const struct held_sample *last = &VEC_LAST(&deep->held);
	uint64_t sample_ns = last->shortfall.time_ns;
	// In the kernel, it may be about to block.
	if (sample_ns > deep->asked_ns && sample_ns + FRESH_NS > now_ns &&
	    last->shortfall.kernel_frames == 0 && !best_stop(deep, last, LONGEST_PAUSE_NS))
		ask_to_stop(task, now_ns);
	if (deep->can_be_stopped)
		sampling->alert_end_ns = MAX(sampling->alert_end_ns, sample_ns + ALERT_NS);
}

/// Returns when the next stop is due, or UINT64_MAX.
static uint64_t stop_if_due(struct sampling *sampling, struct task *task, uint64_t now_ns)
{
	struct deep_state *deep = task->deep;
	uint64_t deep_ns = recent_deep_ns(deep, now_ns);
	if (deep_ns >= LITTLE_DEEP_NS) {
		if (now_ns >= deep->next_stop_ns)
			stop_at_random(sampling, task, deep_ns, now_ns);
		return deep->next_stop_ns;
	}
	if (deep_ns > 0 && now_ns >= deep->next_stop_ns)
		stop_after_sample(sampling, task, now_ns);
	return UINT64_MAX;
}

uint64_t deep_serve(struct sampling *sampling, uint64_t now_ns)
{
	uint64_t next_ns = UINT64_MAX;
	for (size_t i = 0; i < sampling->tasks.tasks.count && sampling->held_samples > 0; i++) {
		struct task *task = sampling->tasks.tasks.items[i];
		// A thread that waits for a CPU stops once it gets one, just where it was.
		if (!task->deep || task->stop_reasons)
			continue;
		uint64_t due_ns = stop_if_due(sampling, task, now_ns);
		next_ns = MIN(next_ns, due_ns);
		settle_due(sampling, task, now_ns);
	}
	// Random stops take over while any thread is often deep.
	if (next_ns != UINT64_MAX)
		sampling->alert_end_ns = 0;
	return next_ns;
}

bool deep_wants_alert(const struct sampling *sampling, uint64_t now_ns)
{
	return now_ns < sampling->alert_end_ns;
}

void deep_take_stop(struct sampling *sampling, struct task *task, uint64_t stack_pointer,
		    struct unwind_result result)
{
	struct deep_state *deep = task->deep;
	struct deep_stop stop = {
		// The thread has not run since it was asked to stop.
		.time_ns = deep->asked_ns, .stack_pointer = stack_pointer,
		.reach = result.reach,	   .read_below_rsp = result.read_below_rsp,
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
	settle_due(sampling, task, UINT64_MAX);
	vec_release(&task->deep->held);
	vec_release(&task->deep->stops);
	free(task->deep);
}
