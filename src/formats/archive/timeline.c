#include "formats/archive/timeline.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/communicators.h"
#include "profile/format.h"

enum {
	BATCH_EVENTS = 4096,
	/// A batch grows to this while it waits to learn what a request in it is for.
	MAX_BATCH_EVENTS = 1 << 20,
	/// How far down a leave looks for its region.
	MAX_SEARCH_DEPTH = 256,
};

/// A request's detail until its operation is known.
#define DETAIL_UNKNOWN DETAIL_KIND_COUNT

struct archive_timeline {
	struct import *import;
	struct catalog *catalog;
	uint64_t origin;

	/// NO_INDEX between locations.
	struct thread_id thread;
	struct thread_id batch_thread;
	uint32_t next_thread;
	uint64_t time_ns;
	VEC(uint32_t) calls;
	VEC(uint32_t) codes;
	VEC(uint64_t) times_ns;
	VEC(struct event_detail) details;
	/// From requests to the details that wait for their operations.
	struct index_map waiting;
	bool has_unknown_details;

	uint64_t elapsed_ns;
	uint64_t stray_leaves;
	uint64_t reversals;
	uint64_t other_events;
};

struct archive_timeline *archive_timeline_new(struct import *import, struct catalog *catalog,
					      uint64_t origin)
{
	struct archive_timeline *timeline = memory_new(1, sizeof(*timeline));
	*timeline = (struct archive_timeline){import, catalog, origin, .thread = {NO_INDEX}};
	return timeline;
}

void archive_timeline_free(struct archive_timeline *timeline)
{
	vec_release(&timeline->calls);
	vec_release(&timeline->codes);
	vec_release(&timeline->times_ns);
	vec_release(&timeline->details);
	index_map_release(&timeline->waiting);
	free(timeline);
}

static void put(struct archive_timeline *timeline, uint32_t code)
{
	VEC_PUSH(&timeline->codes, code);
	VEC_PUSH(&timeline->times_ns, timeline->time_ns);
}

static void put_detail(struct archive_timeline *timeline, struct event_detail detail)
{
	put(timeline, EVENT_DETAIL);
	VEC_PUSH(&timeline->details, detail);
}

bool archive_timeline_begin(struct archive_timeline *timeline, uint64_t location)
{
	struct thread_id thread = catalog_thread(timeline->catalog, location);
	if (timeline->thread.index != NO_INDEX || thread.index == NO_INDEX ||
	    thread.index < timeline->next_thread)
		return false;
	timeline->thread = timeline->batch_thread = thread;
	timeline->next_thread = thread.index + 1;
	timeline->time_ns = 0;
	return true;
}

static bool set_time(struct archive_timeline *timeline, uint64_t ticks)
{
	uint64_t ticks_per_s = catalog_ticks_per_s(timeline->catalog);
	unsigned __int128 time_ns = ticks - MIN(ticks, timeline->origin);
	if (ticks_per_s != NS_PER_S)
		time_ns = (time_ns * NS_PER_S + ticks_per_s / 2) / ticks_per_s;
	if (time_ns >= MAX_TIME_NS)
		return false;
	timeline->reversals += time_ns < timeline->time_ns;
	timeline->time_ns = MAX(timeline->time_ns, (uint64_t)time_ns);
	return true;
}

static bool enter(struct archive_timeline *timeline, uint64_t region)
{
	uint32_t function = catalog_function(timeline->catalog, region).index;
	if (function == NO_INDEX)
		return false;
	if (timeline->calls.count == MAX_IMPORTED_DEPTH)
		import_refuse(timeline->import, "more than %s regions are open in one thread",
			      text_count(MAX_IMPORTED_DEPTH).text);
	VEC_PUSH(&timeline->calls, function);
	put(timeline, function == OWN_TIME_FUNCTION.index ? EVENT_MARK : EVENT_ENTER + function);
	return true;
}

static void end_call(struct archive_timeline *timeline, enum event_code code)
{
	uint32_t function = timeline->calls.items[--timeline->calls.count];
	put(timeline, function == OWN_TIME_FUNCTION.index ? EVENT_OWN_TIME : code);
}

static bool leave(struct archive_timeline *timeline, uint64_t region)
{
	uint32_t function = catalog_function(timeline->catalog, region).index;
	size_t count = timeline->calls.count;
	for (size_t depth = count; depth > 0 && count - depth < MAX_SEARCH_DEPTH; depth--) {
		if (timeline->calls.items[depth - 1] != function)
			continue;
		while (timeline->calls.count > depth)
			end_call(timeline, EVENT_ABANDON);
		end_call(timeline, EVENT_LEAVE);
		return true;
	}
	timeline->stray_leaves += function != NO_INDEX;
	return function != NO_INDEX;
}

/// Returns how many peers it has, or 0 if it cannot be used.
static uint32_t find_communicator(struct archive_timeline *timeline, uint64_t id,
				  struct communicator_id *out)
{
	*out = catalog_communicator(timeline->catalog, id, timeline->thread);
	const struct profile *profile = &timeline->import->profile;
	return out->index == NO_INDEX
		       ? 0
		       : communicator_peer_count(&profile->communicators.items[out->index]);
}

/// Tells the beginning of a request what it was. Returns false if that is not in this batch.
static bool explain_request(struct archive_timeline *timeline, uint64_t request,
			    struct event_detail detail)
{
	uint32_t index = request ? index_map_take(&timeline->waiting, request) : NO_INDEX;
	if (index != NO_INDEX)
		timeline->details.items[index] = detail;
	return index != NO_INDEX;
}

static bool add_message(struct archive_timeline *timeline, enum detail_kind kind,
			const uint64_t *numbers)
{
	struct message_detail message = {.peer = (uint32_t)numbers[1],
					 .tag = (uint32_t)numbers[2],
					 .bytes = numbers[3],
					 .request = numbers[4]};
	if (numbers[1] >= find_communicator(timeline, numbers[0], &message.communicator))
		return false;
	if (kind == DETAIL_RECEIVE)
		explain_request(timeline, message.request,
				(struct event_detail){DETAIL_POST, .message = message});
	put_detail(timeline, (struct event_detail){kind, .message = message});
	return true;
}

static bool add_collective(struct archive_timeline *timeline, const uint64_t *numbers)
{
	struct event_detail detail = {DETAIL_COLLECTIVE,
				      .collective = {.root = (uint32_t)numbers[1],
						     .kind = MIN(numbers[2], COLLECTIVE_OTHER),
						     .sent_bytes = numbers[3],
						     .received_bytes = numbers[4],
						     .request = numbers[5]}};
	struct collective_detail *collective = &detail.collective;
	uint32_t peer_count = find_communicator(timeline, numbers[0], &collective->communicator);
	if (peer_count == 0 || (collective->root >= peer_count && collective->root < ROOT_SELF))
		return false;
	if (explain_request(timeline, collective->request, detail))
		detail = (struct event_detail){DETAIL_COMPLETE, .request = collective->request};
	else
		collective->request = 0;
	put_detail(timeline, detail);
	return true;
}

static void add_request(struct archive_timeline *timeline, uint64_t request)
{
	index_map_put(&timeline->waiting, request, timeline->details.count);
	put_detail(timeline, (struct event_detail){.kind = DETAIL_UNKNOWN});
	timeline->has_unknown_details = true;
}

static void add_reading(struct archive_timeline *timeline, const struct stream_record *record)
{
	const size_t first_value = 2;
	bool is_used = false;
	for (size_t i = first_value; i < record->numbers.count; i++) {
		struct counter_detail reading = {catalog_metric(timeline->catalog,
								record->numbers.items[1],
								i - first_value),
						 record->numbers.items[i]};
		if (reading.metric.index == NO_INDEX)
			continue;
		put_detail(timeline, (struct event_detail){DETAIL_COUNTER, .counter = reading});
		is_used = true;
	}
	timeline->other_events += !is_used;
}

/// Returns false if it refers to what is not defined.
static bool add_event(struct archive_timeline *timeline, const struct stream_record *record)
{
	const uint64_t *numbers = record->numbers.items + 1;
	switch (record->kind) {
	case STREAM_ENTER:
		return enter(timeline, numbers[0]);
	case STREAM_LEAVE:
		return leave(timeline, numbers[0]);
	case STREAM_SEND:
		return add_message(timeline, DETAIL_SEND, numbers);
	case STREAM_RECEIVE:
		return add_message(timeline, DETAIL_RECEIVE, numbers);
	case STREAM_COLLECTIVE:
		return add_collective(timeline, numbers);
	case STREAM_REQUEST:
		add_request(timeline, numbers[0]);
		return true;
	case STREAM_SEND_COMPLETE:
		put_detail(timeline, (struct event_detail){DETAIL_COMPLETE, .request = numbers[0]});
		return true;
	case STREAM_CANCEL:
		// A receive that was cancelled then never began.
		if (index_map_take(&timeline->waiting, numbers[0]) == NO_INDEX)
			put_detail(timeline,
				   (struct event_detail){DETAIL_CANCEL, .request = numbers[0]});
		return true;
	case STREAM_READING:
		add_reading(timeline, record);
		return true;
	default:
		return false;
	}
}

void archive_timeline_add(struct archive_timeline *timeline, const struct stream_record *record)
{
	uint64_t ticks = record->numbers.items[0];
	if (timeline->thread.index == NO_INDEX || !set_time(timeline, ticks) ||
	    !add_event(timeline, record))
		import_skip_record(timeline->import,
				   "the event at tick %s, whose time, region, communicator or peer "
				   "is not valid",
				   text_count(ticks).text);
}

void archive_timeline_end(struct archive_timeline *timeline, uint64_t other_events)
{
	while (timeline->calls.count > 0)
		end_call(timeline, EVENT_ABANDON);
	timeline->elapsed_ns = MAX(timeline->elapsed_ns, timeline->time_ns);
	timeline->other_events += other_events;
	timeline->thread.index = NO_INDEX;
}

bool archive_timeline_is_full(const struct archive_timeline *timeline)
{
	return timeline->codes.count >= (timeline->waiting.count ? MAX_BATCH_EVENTS : BATCH_EVENTS);
}

/// A receive whose beginning is dropped so counts as posted when it is waited for.
static void drop_unknown_details(struct archive_timeline *timeline)
{
	const struct event_detail *next = timeline->details.items;
	timeline->details.count = 0;
	VEC_FOREACH(code, &timeline->codes) {
		if (*code != EVENT_DETAIL)
			continue;
		if (next->kind == DETAIL_UNKNOWN)
			*code = EVENT_MARK;
		else
			timeline->details.items[timeline->details.count++] = *next;
		next++;
	}
	if (timeline->waiting.count > 0)
		index_map_release(&timeline->waiting);
	timeline->has_unknown_details = false;
}

bool archive_timeline_take(struct archive_timeline *timeline, struct event_batch *out)
{
	if (timeline->has_unknown_details)
		drop_unknown_details(timeline);
	*out = (struct event_batch){timeline->batch_thread,  timeline->codes.count,
				    timeline->codes.items,   timeline->times_ns.items,
				    timeline->details.count, timeline->details.items};
	timeline->codes.count = timeline->times_ns.count = timeline->details.count = 0;
	return out->count > 0;
}

void archive_timeline_finish(const struct archive_timeline *timeline)
{
	struct import *import = timeline->import;
	profile_set_count(&import->profile, FACT_ELAPSED_NS, timeline->elapsed_ns);
	profile_set_count(&import->profile, FACT_UNMATCHED_RETURNS, timeline->stray_leaves);
	if (timeline->reversals > 0)
		profile_add_warning(&import->profile,
				    "time runs backwards at %s event%s, and is held still there",
				    text_count(timeline->reversals).text,
				    text_plural(timeline->reversals));
	if (timeline->other_events > 0)
		import_note(import,
			    "%s event%s of other kinds, such as samples, locks, teams and I/O, %s "
			    "left out",
			    text_count(timeline->other_events).text,
			    text_plural(timeline->other_events),
			    timeline->other_events == 1 ? "is" : "are");
}
