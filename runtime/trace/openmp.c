#include "openmp.h"

#include <stdarg.h>

#include "openmp_calls.h"
#include "openmp_modules.h"
#include "region.h"
#include "session.h"
#include "stubs.h"
#include "wire/openmp_step.h"

enum {
	/// The runs of parallel regions are counted in the bits below the process's id.
	INSTANCE_COUNT_BITS = 44
};

/// Fits every function that is wrapped, except __kmpc_fork_call(): none takes more words than
/// these, or a floating-point number. Words that it does not take are passed on unused.
typedef long wrapped_function(long, long, long, long, long, long, long, long);

/// One run of a parallel region. It is on the stack of the thread that started it.
struct instance {
	/// GOMP_parallel_reductions() expects this in the first word of a body's data.
	void *reductions;
	uintptr_t body;
	/// libgomp's one argument for the body, or libomp's many.
	void *data;
	void *const *arguments;
	size_t argument_count;

	struct openmp_runtime runtime;
	uint64_t id;
	uint32_t region;
	bool is_timed;
	/// The closing barrier's region, once the starting thread has opened it.
	uint32_t closing_barrier;
};

/// The innermost team that a thread is in. A worker stays in it until it joins the next.
struct membership {
	uintptr_t body;
	uint64_t instance;
	uint32_t member;
	/// 0 outside any team.
	uint32_t size;
	bool is_timed;
	/// It is at a barrier, and is running no task there.
	bool is_waiting;
};

static _Thread_local struct membership team;
/// From the watch to the wrapper, which runs next.
static _Thread_local uintptr_t original_function;

static _Atomic uint64_t instance_count;
/// By stub. Open addressing; entries never change.
static _Atomic uintptr_t task_functions[TASK_STUB_COUNT];

static void report(enum openmp_step step, uint64_t instance, uint32_t member, uint32_t size)
{
	const uint64_t values[OPENMP_VALUE_COUNT] = {
		[OPENMP_VALUE_STEP] = step,
		[OPENMP_VALUE_INSTANCE] = instance,
		[OPENMP_VALUE_MEMBER] = member,
		[OPENMP_VALUE_SIZE] = size,
	};
	hotseat_payload_attach(PAYLOAD_OPENMP, values, OPENMP_VALUE_COUNT);
}

static void report_as_member(enum openmp_step step)
{
	report(step, team.instance, team.member, team.size);
}

/// Leaves it with NO_REGION if it cannot be followed.
static void begin_instance(struct instance *instance, uintptr_t original)
{
	const struct openmp_runtime *runtime = openmp_runtime_of(original);
	if (!runtime)
		return;
	instance->region = openmp_region_at(REGION_OMP_PARALLEL, instance->body);
	instance->runtime = *runtime;
	instance->is_timed = hotseat_region_open(instance->region);
	if (instance->is_timed) {
		// The cookie keeps the ids apart from those in other ranks' files.
		instance->id = session->cookie + ++instance_count +
			       ((uint64_t)session_process_id() << INSTANCE_COUNT_BITS);
		report(OPENMP_FORK, instance->id, 0, 0);
	} else if (instance->region != NO_REGION) {
		session->regions.untimed_runs[instance->region]++;
	}
}

static void end_instance(const struct instance *instance)
{
	if (!instance->is_timed)
		return;
	if (instance->closing_barrier != NO_REGION)
		hotseat_region_close(instance->closing_barrier);
	report(OPENMP_JOIN, instance->id, 0, 0);
	hotseat_region_close(instance->region);
}

/// Thread 0 is the one that started the region, and has opened or counted it for itself.
static void begin_work(const struct instance *instance)
{
	if (instance->region == NO_REGION) {
		team = (struct membership){0};
		return;
	}
	team = (struct membership){
		.body = instance->body,
		.instance = instance->id,
		.member = instance->runtime.get_member(),
		.size = instance->runtime.get_team_size(),
		.is_timed = instance->is_timed,
	};
	if (team.is_timed) {
		if (team.member != 0)
			region_open_even_if_muted(instance->region);
		report_as_member(OPENMP_WORK_BEGIN);
	} else if (team.member == 0) {
		region_count_untimed(instance->region, team.size - 1);
	}
}

/// Only thread 0 is seen to leave the closing barrier. The others sleep there until the next team.
static void end_work(struct instance *instance)
{
	if (instance->region == NO_REGION)
		return;
	team.is_waiting = true;
	if (team.is_timed)
		report_as_member(OPENMP_WORK_END);
	if (team.member != 0) {
		if (team.is_timed)
			hotseat_region_close(instance->region);
		return;
	}
	uint32_t barrier = openmp_region_at(REGION_OMP_CLOSING_BARRIER, instance->body);
	if (!team.is_timed)
		region_count_untimed(barrier, 1);
	else if (hotseat_region_open(barrier))
		instance->closing_barrier = barrier;
}

static void run_gomp_body(struct instance *instance)
{
	begin_work(instance);
	((void (*)(void *))instance->body)(instance->data);
	end_work(instance);
}

static void run_kmp_body(int32_t *global_id, int32_t *member, struct instance *instance)
{
	begin_work(instance);
	openmp_call(instance->body, global_id, member, instance->argument_count,
		    instance->arguments);
	end_work(instance);
}

static long start_gomp_team(struct instance *instance, const long rest[6])
{
	uintptr_t original = original_function;
	struct membership outer = team;
	begin_instance(instance, original);
	long result = ((wrapped_function *)original)((long)run_gomp_body, (long)instance, rest[0],
						     rest[1], rest[2], rest[3], rest[4], rest[5]);
	end_instance(instance);
	team = outer;
	return result;
}

static long wrap_gomp_parallel(uintptr_t body, void *data, long c, long d, long e, long f, long g,
			       long h)
{
	struct instance instance = {.body = body, .data = data};
	return start_gomp_team(&instance, (const long[]){c, d, e, f, g, h});
}

static long wrap_gomp_reductions(uintptr_t body, void **data, long thread_count, long flags)
{
	struct instance instance = {.reductions = *data, .body = body, .data = data};
	return start_gomp_team(&instance, (const long[6]){thread_count, flags});
}

static void wrap_kmp_fork(void *location, int32_t count, uintptr_t body, ...)
{
	uintptr_t original = original_function;
	void **arguments = __builtin_alloca((size_t)count * sizeof(*arguments));
	va_list list;
	va_start(list, body);
	for (int32_t i = 0; i < count; i++)
		arguments[i] = va_arg(list, void *);
	va_end(list);

	struct instance instance = {.body = body, .arguments = arguments, .argument_count = count};
	struct membership outer = team;
	begin_instance(&instance, original);
	((void (*)(void *, int32_t, uintptr_t, ...))original)(location, 1, (uintptr_t)run_kmp_body,
							      &instance);
	end_instance(&instance);
	team = outer;
}

/// A barrier that a body reaches by a tail call has no place of its own, and takes the body's.
static uint32_t barrier_region(uintptr_t return_address)
{
	if (stub_contains(return_address))
		return_address = stub_real_return(return_address);
	uint32_t region = openmp_region_at(REGION_OMP_BARRIER, return_address - 1);
	return region != NO_REGION ? region : openmp_region_at(REGION_OMP_BARRIER, team.body);
}

static long wrap_barrier(long a, long b, long c, long d, long e, long f, long g, long h)
{
	wrapped_function *original = (wrapped_function *)original_function;
	uint32_t region = barrier_region((uintptr_t)__builtin_return_address(0));
	bool wants_timing = team.is_timed && region != NO_REGION && !region_is_muted(region);
	bool is_timed = wants_timing && hotseat_region_open(region);
	// No thread can count for all: GCC may give one barrier several places in the code.
	if (!wants_timing && team.size > 0)
		region_count_untimed_in_team(region, team.member);

	team.is_waiting = true;
	long result = original(a, b, c, d, e, f, g, h);
	team.is_waiting = false;
	if (is_timed) {
		report_as_member(OPENMP_BARRIER_END);
		hotseat_region_close(region);
	}
	return result;
}

/// A task that a thread runs at a barrier is work in the midst of waiting. Any other is part of the
/// work around it, and needs no events.
long openmp_run_task(long first, long second, uint32_t stub)
{
	long (*function)(long, long) = (long (*)(long, long))task_functions[stub];
	if (!team.is_waiting || !team.is_timed)
		return function(first, second);

	uint32_t region = openmp_region_at(REGION_OMP_TASK, team.body);
	bool is_timed = hotseat_region_open(region);
	team.is_waiting = false;
	long result = function(first, second);
	team.is_waiting = true;
	if (is_timed) {
		report_as_member(OPENMP_TASK_END);
		hotseat_region_close(region);
	}
	return result;
}

/// Returns the function itself if it needs no stub, or none is left.
static uintptr_t task_stub_for(uintptr_t function)
{
	uintptr_t stubs = (uintptr_t)task_stubs;
	if (!function || !team.is_timed ||
	    function - stubs < (uintptr_t)TASK_STUB_COUNT * TASK_STUB_BYTES)
		return function;
	for (uint32_t step = 0; step < TASK_STUB_COUNT; step++) {
		uintptr_t stub = (stub_hash_position(function) + step) % TASK_STUB_COUNT;
		uintptr_t known = task_functions[stub];
		if (!known &&
		    atomic_compare_exchange_strong(&task_functions[stub], &known, function))
			known = function;
		if (known == function)
			return stubs + stub * TASK_STUB_BYTES;
	}
	return function;
}

static void wrap(struct hook_frame *frame, uintptr_t wrapper)
{
	original_function = frame->continuation;
	frame->continuation = wrapper;
}

/// The runtimes call their own entry points too. Such a call comes while the thread is waiting
/// already, or with a body that is ours.
void openmp_divert(enum wire_watch watch, struct hook_frame *frame)
{
	switch (watch) {
	case WATCH_GOMP_PARALLEL:
		if (frame->rdi != (uintptr_t)run_gomp_body)
			wrap(frame, (uintptr_t)wrap_gomp_parallel);
		break;
	case WATCH_GOMP_REDUCTIONS:
		wrap(frame, (uintptr_t)wrap_gomp_reductions);
		break;
	case WATCH_KMP_FORK:
		wrap(frame, (uintptr_t)wrap_kmp_fork);
		break;
	case WATCH_OMP_BARRIER:
		if (team.size > 0 && !team.is_waiting)
			wrap(frame, (uintptr_t)wrap_barrier);
		break;
	case WATCH_GOMP_TASK:
		frame->rdi = task_stub_for(frame->rdi);
		break;
	case WATCH_KMP_TASK:
		frame->r9 = task_stub_for(frame->r9);
		break;
	default:
		break;
	}
}
