#include "analysis/counters.h"

/// A thread's last readings, in the order of the sums.
struct readings {
	uint64_t values[MAX_SUMMED_COUNTERS];
};

struct counted_call {
	uint32_t function;
	/// No other call of the function is open around it, so it counts towards the total.
	bool is_outermost;
	struct readings at_start;
};

struct counted_thread {
	bool has_readings;
	struct readings readings;
	VEC(struct counted_call) calls;
	/// From each open function to the depth of its outermost call.
	struct index_map open_functions;
};

struct counters {
	counter_sums_list sums;
	VEC(struct counted_thread) threads;
};

struct counters *counters_new(void)
{
	return memory_new(1, sizeof(struct counters));
}

static void make_room(struct counter_sums *sums, size_t function_count)
{
	while (sums->functions.count < function_count)
		VEC_PUSH(&sums->functions, (struct counter_value){0});
}

static struct counter_value *value_of(struct counter_sums *sums, uint32_t function)
{
	make_room(sums, (size_t)function + 1);
	return &sums->functions.items[function];
}

static void take_reading(struct counters *counters, struct counted_thread *thread,
			 struct counter_detail reading)
{
	size_t index = 0;
	while (index < counters->sums.count &&
	       counters->sums.items[index].metric.index != reading.metric.index)
		index++;
	if (index == MAX_SUMMED_COUNTERS)
		return;
	if (index == counters->sums.count)
		VEC_PUSH(&counters->sums, (struct counter_sums){.metric = reading.metric});

	// A signal handler can get its reading in ahead of one that was taken earlier.
	uint64_t *last = &thread->readings.values[index];
	if (reading.value <= *last)
		return;
	if (thread->calls.count > 0) {
		struct counter_sums *sums = &counters->sums.items[index];
		value_of(sums, VEC_LAST(&thread->calls).function)->self += reading.value - *last;
		sums->traced += reading.value - *last;
	}
	*last = reading.value;
}

static void enter(struct counted_thread *thread, uint32_t function)
{
	bool is_outermost = index_map_get(&thread->open_functions, function) == NO_INDEX;
	if (is_outermost)
		index_map_put(&thread->open_functions, function, thread->calls.count);
	VEC_PUSH(&thread->calls, (struct counted_call){function, is_outermost, thread->readings});
}

static void leave(struct counters *counters, struct counted_thread *thread)
{
	const struct counted_call *call = &thread->calls.items[--thread->calls.count];
	if (!call->is_outermost)
		return;
	index_map_take(&thread->open_functions, call->function);
	for (size_t i = 0; i < counters->sums.count; i++)
		value_of(&counters->sums.items[i], call->function)->total +=
			thread->readings.values[i] - call->at_start.values[i];
}

static bool has_reading(const struct event_batch *batch)
{
	for (size_t i = 0; i < batch->detail_count; i++)
		if (batch->details[i].kind == DETAIL_COUNTER)
			return true;
	return false;
}

void counters_add(struct counters *counters, const struct event_batch *batch)
{
	while (counters->threads.count <= batch->thread.index)
		VEC_PUSH(&counters->threads, (struct counted_thread){0});
	struct counted_thread *thread = &counters->threads.items[batch->thread.index];
	thread->has_readings = thread->has_readings || has_reading(batch);

	const struct event_detail *detail = batch->details;
	for (size_t i = 0; thread->has_readings && i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		if (code >= EVENT_ENTER) {
			enter(thread, code - EVENT_ENTER);
		} else if (code <= EVENT_ABANDON && thread->calls.count > 0) {
			leave(counters, thread);
		} else if (code == EVENT_DETAIL) {
			if (detail->kind == DETAIL_COUNTER)
				take_reading(counters, thread, detail->counter);
			detail++;
		}
	}
}

counter_sums_list counters_finish(struct counters *counters, size_t function_count)
{
	VEC_FOREACH(thread, &counters->threads)
		while (thread->calls.count > 0)
			leave(counters, thread);
	counter_sums_list sums = counters->sums;
	counters->sums = (counter_sums_list){0};
	VEC_FOREACH(counter, &sums)
		make_room(counter, function_count);
	return sums;
}

void counters_free(struct counters *counters)
{
	counter_sums_list_release(&counters->sums);
	VEC_FOREACH(thread, &counters->threads) {
		vec_release(&thread->calls);
		index_map_release(&thread->open_functions);
	}
	vec_release(&counters->threads);
	free(counters);
}

void counter_sums_list_release(counter_sums_list *list)
{
	VEC_FOREACH(sums, list)
		vec_release(&sums->functions);
	vec_release(list);
}
