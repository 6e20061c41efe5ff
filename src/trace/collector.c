#include "trace/collector.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/facts.h"
#include "trace/regions.h"

enum {
	/// Events go through every stage in slices this small, so that they stay in the cache.
	SLICE_EVENTS = 1024,
	/// With fewer rings free, look for more.
	LEAST_FREE_RINGS = RINGS_PER_BLOCK / 4,
	EVENTS_PER_CALL = 2,
};

/// The thread that has a ring.
struct ring_reader {
	bool in_use;
	uint64_t tail;
	/// The tail at the last sweep.
	uint64_t swept_tail;
	struct nesting nesting;
	/// NO_INDEX until the thread has a call to show.
	struct thread_id thread;
};

struct collector {
	struct session *session;
	const site_list *sites;
	const struct tick_clock *clock;
	struct recording *recording;
	struct regions *regions;
	struct counter_set *counters;
	struct payloads *payloads;

	/// By ring.
	VEC(struct ring_reader) readers;
	struct event_columns columns;
	uint64_t unmatched_returns;
	uint64_t event_count;
	uint64_t work_ns;
};

struct collector *collector_new(struct session *session, const site_list *sites,
				const struct tick_clock *clock, struct recording *recording,
				const struct counter_choice *counters)
{
	struct collector *collector = memory_new(1, sizeof(*collector));
	*collector = (struct collector){
		.session = session,
		.sites = sites,
		.clock = clock,
		.recording = recording,
		.regions = regions_new(&session->shared->regions, recording),
		.counters = counter_set_new(counters, &session->shared->counters, recording),
	};
	collector->payloads = payloads_new(recording, collector->counters);
	return collector;
}

void collector_free(struct collector *collector)
{
	VEC_FOREACH(reader, &collector->readers)
		nesting_release(&reader->nesting);
	vec_release(&collector->readers);
	event_columns_release(&collector->columns);
	regions_free(collector->regions);
	payloads_free(collector->payloads);
	counter_set_free(collector->counters);
	free(collector);
}

static struct ring *ring_at(const struct collector *collector, uint32_t index)
{
	return &collector->session->shared->rings[index];
}

static struct thread_id define_thread(struct recording *recording, const struct ring *ring)
{
	AUTO(memory_release) char *name = string_copy_prefix(ring->name, sizeof(ring->name));
	AUTO(memory_release)
	char *program = string_copy_prefix(ring->program, sizeof(ring->program));
	struct thread thread = {
		.pid = ring->pid, .tid = ring->tid, .name = name, .program = program};
	return recording_add_thread(recording, thread, THREAD_FROM_EVENTS);
}

static void set_thread_fact(struct collector *collector, struct thread_id thread, const char *name,
			    const char *text)
{
	profile_set_fact(collector->recording->profile, (struct fact){.subject = FACT_OF_THREAD,
								      .index = thread.index,
								      .name = name,
								      .text = text});
}

static void deliver_events(struct collector *collector, struct thread_id thread, size_t start,
			   size_t end)
{
	struct event_batch batch = {
		.thread = thread,
		.count = end - start,
		.codes = collector->columns.codes + start,
		.times_ns = collector->columns.times_ns + start,
	};
	if (batch.count > 0)
		recording_add_events(collector->recording, &batch);
}

/// Hands on what the ring's nesting has just produced.
static void deliver(struct collector *collector, uint32_t index)
{
	struct ring_reader *reader = &collector->readers.items[index];
	struct event_columns *columns = &collector->columns;
	collector->unmatched_returns += reader->nesting.unmatched_returns;
	reader->nesting.unmatched_returns = 0;

	VEC_FOREACH(incident, &columns->incidents)
		regions_note_incident(collector->regions, *incident);
	columns->incidents.count = 0;

	if (columns->count > 0 || columns->payloads.count > 0) {
		if (reader->thread.index == NO_INDEX)
			reader->thread =
				define_thread(collector->recording, ring_at(collector, index));
		size_t delivered = 0;
		VEC_FOREACH(placed, &columns->payloads) {
			deliver_events(collector, reader->thread, delivered, placed->position);
			delivered = placed->position;
			payloads_decode(collector->payloads, reader->thread, &placed->payload);
		}
		deliver_events(collector, reader->thread, delivered, columns->count);
		columns->count = 0;
		columns->payloads.count = 0;
	}
	if (reader->nesting.unreliable && reader->thread.index != NO_INDEX)
		set_thread_fact(collector, reader->thread, FACT_UNRELIABLE,
				TAKE(reader->nesting.unreliable));
}

static void start_reading(struct collector *collector, uint32_t index)
{
	collector->readers.items[index] = (struct ring_reader){
		.in_use = true,
		.thread = {NO_INDEX},
		.nesting = {.sites = collector->sites,
			    .regions = regions_finder(collector->regions),
			    .clock = collector->clock,
			    .may_lack_calls = ring_at(collector, index)->forked},
	};
}

static void drain_ring(struct collector *collector, uint32_t index)
{
	struct ring *ring = ring_at(collector, index);
	struct ring_reader *reader = &collector->readers.items[index];
	const struct wire_event *events = session_ring_events(collector->session, index);
	uint32_t ring_events = collector->session->ring_events;

	uint64_t head = ring->head;
	if (head - reader->tail > ring_events) {
		recording_warn_of_missing_calls(
			collector->recording,
			error_new("the program overwrote hotseat's memory, so calls are missing"));
		reader->tail = head;
		ring->tail = head;
	}
	while (reader->tail != head) {
		size_t start = reader->tail % ring_events;
		size_t count = MIN(MIN(head - reader->tail, ring_events - start), SLICE_EVENTS);
		nesting_add(&reader->nesting, events + start, count, &collector->columns);
		reader->tail += count;
		ring->tail = reader->tail;
		collector->event_count += count;
		deliver(collector, index);
	}
	if (ring->waiting) {
		ring->waiting = false;
		futex_wake_all(&ring->waiting);
	}
}

/// Ends the calls of a thread that will write no more.
static void stop_reading(struct collector *collector, uint32_t index)
{
	drain_ring(collector, index);
	struct ring *ring = ring_at(collector, index);
	struct ring_reader *reader = &collector->readers.items[index];
	uint64_t end_ns = tick_clock_time_ns(collector->clock, ring->end_ticks);
	// Other threads run on for a moment after one has called exit, but only an exec that failed
	// is followed by events much later.
	bool end_is_known = ring->end_ticks && end_ns + NS_PER_S > reader->nesting.last_ns;
	if (ring->dropping)
		nesting_close_all(&reader->nesting, EVENT_ABANDON, 0, &collector->columns);
	else if (end_is_known)
		nesting_close_all(&reader->nesting, EVENT_UNWIND, end_ns, &collector->columns);
	else
		nesting_close_all(&reader->nesting, EVENT_ABANDON,
				  tick_clock_now_ns(collector->clock), &collector->columns);
	deliver(collector, index);
	nesting_release(&reader->nesting);
	*reader = (struct ring_reader){0};
}

static void recycle_ring(struct collector *collector, uint32_t index)
{
	stop_reading(collector, index);
	struct ring *ring = ring_at(collector, index);
	ring->head = 0;
	ring->tail = 0;
	ring->end_ticks = 0;
	ring->dropping = false;
	ring->state = RING_FREE;
}

static bool thread_has_gone(const struct ring *ring)
{
	return !ring->foreign && tgkill((pid_t)ring->pid, (pid_t)ring->tid, 0) != 0 &&
	       errno == ESRCH;
}

/// Returns how many rings were made free.
static uint32_t recycle_rings_of_the_gone(struct collector *collector)
{
	uint32_t count = 0;
	for (uint32_t i = 0; i < collector->readers.count; i++) {
		if (collector->readers.items[i].in_use && thread_has_gone(ring_at(collector, i))) {
			recycle_ring(collector, i);
			count++;
		}
	}
	return count;
}

/// With no ring free, a crowd of new threads may be waiting. All of them wake for each supply, so
/// it grows by half and not by one block.
static struct error *add_rings(struct session *session, uint32_t free_count)
{
	size_t extra_blocks = free_count == 0 ? session->blocks.count / 2 : 0;
	struct error *err = session_add_rings(session);
	for (size_t i = 0; i < extra_blocks && !err; i++) {
		AUTO(error_release) struct error *shortage = session_add_rings(session);
		if (shortage)
			break;
	}
	return err;
}

static void supply_rings(struct collector *collector, uint32_t free_count)
{
	if (free_count >= LEAST_FREE_RINGS)
		return;
	// Insist on a good harvest, or each new thread would set off another search.
	free_count += recycle_rings_of_the_gone(collector);
	if (free_count < 2 * LEAST_FREE_RINGS) {
		struct error *err = add_rings(collector->session, free_count);
		if (err && free_count == 0)
			recording_warn(
				collector->recording,
				error_wrap(err, "new threads' calls are counted but not timed"));
		else
			error_free(err);
		collector->session->shared->rings_exhausted = err != NULL;
	}
	session_announce_rings(collector->session);
}

static uint64_t thread_cpu_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/// Returns how many rings are free.
static uint32_t drain_rings(struct collector *collector)
{
	while (collector->readers.count < collector->session->ring_count)
		VEC_PUSH(&collector->readers, (struct ring_reader){0});

	uint64_t start_ns = thread_cpu_ns();
	uint32_t free_count = 0;
	for (uint32_t i = 0; i < collector->readers.count; i++) {
		uint32_t state = ring_at(collector, i)->state;
		free_count += state == RING_FREE;
		if (state != RING_LIVE && state != RING_RETIRED)
			continue;
		if (!collector->readers.items[i].in_use)
			start_reading(collector, i);
		if (state == RING_RETIRED)
			recycle_ring(collector, i);
		else
			drain_ring(collector, i);
	}
	collector->work_ns += thread_cpu_ns() - start_ns;
	return free_count;
}

void collector_drain(struct collector *collector)
{
	supply_rings(collector, drain_rings(collector));
}

/// Threads are usually named just after they start, which may be after their first call.
static void update_thread_name(struct collector *collector, uint32_t index)
{
	const struct ring *ring = ring_at(collector, index);
	struct ring_reader *reader = &collector->readers.items[index];
	bool was_active = reader->tail != reader->swept_tail;
	reader->swept_tail = reader->tail;
	if (!was_active || reader->thread.index == NO_INDEX || ring->foreign || ring->end_ticks)
		return;

	AUTO(memory_release)
	char *path = string_format("/proc/%u/task/%u/comm", ring->pid, ring->tid);
	AUTO(string_list_release) string_list lines = {0};
	AUTO(error_release) struct error *err = file_read_lines(path, &lines);
	if (!err && lines.count > 0 && strncmp(lines.items[0], ring->name, sizeof(ring->name)) != 0)
		set_thread_fact(collector, reader->thread, FACT_THREAD_NAME, lines.items[0]);
}

static void count_untimed_calls(struct collector *collector)
{
	struct profile *profile = collector->recording->profile;
	AUTO(memory_release) uint64_t *calls = memory_new(profile->functions.count, sizeof(*calls));
	for (size_t i = 0; i < collector->sites->count; i++)
		calls[collector->sites->items[i].function.index] +=
			collector->session->shared->untimed_calls[i];
	regions_add_untimed_calls(collector->regions, calls);
	for (uint32_t i = 0; i < profile->functions.count; i++)
		if (calls[i] > 0)
			profile_set_fact(profile, (struct fact){.subject = FACT_OF_FUNCTION,
								.index = i,
								.name = FACT_UNTIMED_CALLS,
								.number = (double)calls[i]});
}

static void count_losses(struct collector *collector)
{
	const struct trace_session *shared = collector->session->shared;
	struct recording *recording = collector->recording;
	profile_set_count(recording->profile, FACT_LOST_EVENTS, shared->lost_events);
	profile_set_count(recording->profile, FACT_UNMATCHED_RETURNS, collector->unmatched_returns);
	profile_set_count(recording->profile, FACT_SETUP_NS,
			  tick_clock_duration_ns(collector->clock, shared->setup_ticks));
	profile_set_count(recording->profile, FACT_STALL_NS,
			  tick_clock_duration_ns(collector->clock, shared->stall_ticks));
	counter_set_note_failures(collector->counters);
	regions_update(collector->regions);
	count_untimed_calls(collector);
}

void collector_sweep(struct collector *collector)
{
	recycle_rings_of_the_gone(collector);
	for (uint32_t i = 0; i < collector->readers.count; i++)
		if (collector->readers.items[i].in_use)
			update_thread_name(collector, i);
	count_losses(collector);
}

void collector_finish(struct collector *collector)
{
	drain_rings(collector);
	for (uint32_t i = 0; i < collector->readers.count; i++)
		if (collector->readers.items[i].in_use)
			stop_reading(collector, i);
	payloads_finish(collector->payloads);
	count_losses(collector);
}

bool collector_mute_region(struct collector *collector, struct function_id function)
{
	return regions_mute(collector->regions, function);
}

uint64_t collector_call_count(const struct collector *collector)
{
	return collector->event_count / EVENTS_PER_CALL;
}

uint64_t collector_work_on_calls_ns(const struct collector *collector)
{
	return collector->event_count < collector->session->ring_events ? 0 : collector->work_ns;
}

double collector_call_cost_ns(const struct collector *collector)
{
	double counters_ns = counter_set_call_cost_ns(collector->counters);
	// In a sparse trace the work is mostly that of waking up, which no call causes.
	if (collector_work_on_calls_ns(collector) == 0)
		return counters_ns;
	double event_ns = (double)collector->work_ns / (double)collector->event_count;
	return counters_ns +
	       (EVENTS_PER_CALL + counter_set_events_per_call(collector->counters)) * event_ns;
}
