#include "sample_trace.h"

#include "profile/writer.h"
#include "support.h"

enum {
	MAX_BATCH_EVENTS = 3000,
	EVENTS_PER_THREAD_SWITCH = 40,
};

void sample_trace_define(struct profile *profile, uint32_t functions, uint32_t threads)
{
	profile_describe_run(profile, "trace", (char *[]){"./app", "two words", "", NULL});
	profile_add_metric(profile, (struct metric){"wall-time", "ns", BASIS_EXACT});
	struct module_id module =
		profile_intern_module(profile, (struct module){"/bin/app", "ab12"});
	for (uint32_t i = 0; i < functions; i++) {
		AUTO(memory_release) char *name = string_format("f%u", i);
		profile_intern_function(
			profile, (struct function){module, name, name, "/src/app.c", i + 1, 0});
	}
	for (uint32_t i = 0; i < threads; i++)
		profile_add_thread(profile, (struct thread){100, 100 + i, "worker", "app"});
}

static uint32_t random_code(uint64_t *seed, uint32_t functions, size_t *depth)
{
	if (test_random(seed, 20) == 0)
		return test_random(seed, 2) ? EVENT_OWN_TIME : EVENT_MARK;
	if (*depth > 0 && test_random(seed, 100) < 55) {
		--*depth;
		return test_random(seed, 10) ? EVENT_LEAVE : EVENT_UNWIND + test_random(seed, 2);
	}
	++*depth;
	return EVENT_ENTER + test_random(seed, functions);
}

/// Mostly around the largest step that fits a byte, and sometimes beyond 32 bits.
static uint64_t random_step_ns(uint64_t *seed)
{
	unsigned bits = test_random(seed, 8) ? 9 : test_random(seed, 36);
	return test_random(seed, UINT64_C(1) << bits);
}

struct sample_trace sample_trace_new(uint64_t seed, struct sample_shape shape)
{
	struct sample_trace trace = {0};
	sample_trace_define(&trace.profile, shape.functions, shape.threads);

	AUTO(memory_release) size_t *depths = memory_new(shape.threads, sizeof(*depths));
	AUTO(memory_release) uint64_t *times_ns = memory_new(shape.threads, sizeof(*times_ns));
	uint32_t thread = 0;
	for (size_t i = 0; i < shape.events; i++) {
		if (test_random(&seed, EVENTS_PER_THREAD_SWITCH) == 0)
			thread = test_random(&seed, shape.threads);
		times_ns[thread] += random_step_ns(&seed);
		uint32_t code = random_code(&seed, shape.functions, &depths[thread]);
		VEC_PUSH(&trace.events, (struct sample_event){thread, code, times_ns[thread]});
	}
	return trace;
}

void sample_trace_release(struct sample_trace *trace)
{
	profile_release(&trace->profile);
	vec_release(&trace->events);
}

bool sample_trace_next(const struct sample_trace *trace, size_t *position, struct event_batch *out)
{
	static uint32_t codes[MAX_BATCH_EVENTS];
	static uint64_t times_ns[MAX_BATCH_EVENTS];
	if (*position == trace->events.count)
		return false;

	uint32_t thread = trace->events.items[*position].thread;
	*out = (struct event_batch){.thread = {thread}, .codes = codes, .times_ns = times_ns};
	for (; *position < trace->events.count && out->count < MAX_BATCH_EVENTS; ++*position) {
		struct sample_event event = trace->events.items[*position];
		if (event.thread != thread)
			break;
		codes[out->count] = event.code;
		times_ns[out->count++] = event.time_ns;
	}
	return true;
}

void sample_trace_write(const struct sample_trace *trace, const char *path,
			size_t batches_per_chunk)
{
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(path, &trace->profile, &writer));
	struct event_batch batch;
	for (size_t position = 0, batches = 1; sample_trace_next(trace, &position, &batch);
	     batches++) {
		assert_ok(profile_writer_events(writer, &batch));
		if (batches % batches_per_chunk == 0)
			assert_ok(profile_writer_flush(writer));
	}
	assert_ok(profile_writer_finish(writer));
}
