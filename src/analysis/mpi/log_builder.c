#include "analysis/mpi/log_builder.h"

#include "analysis/mpi/log_items.h"
#include "base/pool.h"
#include "base/relay.h"

/// A thread of the file that is being read.
struct tracker {
	struct logged_thread logged;
	uint32_t pid;
	bool started;
	bool has_calls;
	uint64_t last_ns;
	/// The innermost activity outside MPI, and those around it.
	uint32_t current;
	VEC(uint32_t) callers;
	/// By activity: its time since the last MPI call. Those that have any are listed.
	VEC(uint64_t) spans_ns;
	VEC(uint32_t) spanned;

	/// The open MPI call and those inside it, which count as part of it.
	size_t mpi_depth;
	uint32_t mpi_activity;
	uint64_t enter_ns;
	uint64_t leave_ns;
};

/// A send or a post whose item may still have to be changed.
struct open_request {
	uint32_t tracker;
	uint8_t item;
	uint64_t position;
};

struct known_function {
	enum activity_role role;
	/// 0 until it is called.
	uint32_t activity;
};

struct log_builder {
	struct call_log *log;
	VEC(struct known_function) functions;
	/// Of the threads from `first_thread` on.
	VEC(struct tracker) trackers;
	uint32_t first_thread;
	struct index_map request_by_key;
	POOL(struct open_request) requests;
};

struct log_builder *log_builder_new(struct call_log *log)
{
	struct log_builder *builder = memory_new(1, sizeof(*builder));
	builder->log = log;
	index_map_keep_sparse(&builder->request_by_key);
	while (log->activities.count < FIRST_FUNCTION_ACTIVITY)
		VEC_PUSH(&log->activities, (struct activity){.function = {NO_INDEX}});
	return builder;
}

void log_builder_define(struct log_builder *builder, enum activity_role role)
{
	VEC_PUSH(&builder->functions, (struct known_function){.role = role});
}

static __attribute__((noinline)) void add_activity(struct log_builder *builder, uint32_t index)
{
	struct known_function *function = &builder->functions.items[index];
	function->activity = builder->log->activities.count;
	VEC_PUSH(&builder->log->activities,
		 (struct activity){.function = {index}, .role = function->role});
}

/// A thread can only be in activities that it has entered, and this makes room for those.
static __attribute__((noinline)) void make_room(struct tracker *tracker, uint32_t activity)
{
	while (tracker->spans_ns.count <= activity)
		VEC_PUSH(&tracker->spans_ns, 0);
	VEC_RESERVE(&tracker->spanned, tracker->spans_ns.count);
}

static inline void add_span(struct tracker *tracker, uint32_t activity, uint64_t duration_ns)
{
	uint64_t *span_ns = &tracker->spans_ns.items[activity];
	if (*span_ns == 0 && duration_ns > 0)
		tracker->spanned.items[tracker->spanned.count++] = activity;
	*span_ns += duration_ns;
}

static inline uint8_t *begin_item(struct call_log *log, struct tracker *tracker, uint8_t item)
{
	uint8_t *out = reel_begin_record(&tracker->logged.reel, &log->spool, MAX_ITEM_BYTES);
	*out = item;
	return out + 1;
}

static inline void put_item(struct call_log *log, struct tracker *tracker, uint8_t item,
			    const uint64_t *values, size_t count)
{
	uint8_t *out = begin_item(log, tracker, item);
	for (size_t i = 0; i < count; i++)
		out = varint_encode(out, values[i]);
	reel_end_record(&tracker->logged.reel, out);
}

static void enter_mpi(struct call_log *log, struct tracker *tracker, uint32_t activity,
		      uint64_t time_ns)
{
	const uint64_t call[] = {time_ns - tracker->leave_ns, activity, tracker->current};
	put_item(log, tracker, ITEM_CALL, call, ARRAY_LENGTH(call));
	VEC_FOREACH(spanned, &tracker->spanned) {
		uint64_t duration_ns = tracker->spans_ns.items[*spanned];
		const uint64_t span[] = {*spanned, duration_ns};
		put_item(log, tracker, ITEM_SPAN, span, ARRAY_LENGTH(span));
		log->activities.items[*spanned].total_ns += duration_ns;
		tracker->spans_ns.items[*spanned] = 0;
	}
	tracker->spanned.count = 0;
	tracker->has_calls = true;
	tracker->mpi_depth = 1;
	tracker->mpi_activity = activity;
	tracker->enter_ns = time_ns;
	tracker->logged.stuck_in.index = NO_INDEX;
	if (log->activities.items[activity].role == ROLE_MPI_FINALIZE &&
	    !tracker->logged.finalized) {
		tracker->logged.finalized = true;
		tracker->logged.end_ns = time_ns;
	}
}

static inline void leave_mpi(struct call_log *log, struct tracker *tracker, uint64_t time_ns,
			     bool returned)
{
	struct activity *activity = &log->activities.items[tracker->mpi_activity];
	struct logged_thread *logged = &tracker->logged;
	uint64_t duration_ns = time_ns - tracker->enter_ns;
	put_item(log, tracker, ITEM_RETURN, &duration_ns, 1);
	activity->total_ns += duration_ns;
	tracker->mpi_depth = 0;
	tracker->leave_ns = time_ns;
	if (!returned)
		logged->stuck_in = activity->function;
	if (logged->finalized)
		return;
	logged->mpi_ns += duration_ns;
	if (activity->role == ROLE_MPI_INIT && !logged->initialized) {
		logged->initialized = true;
		logged->start_ns = time_ns;
		logged->mpi_ns = 0;
		logged->own_ns = 0;
	}
}

/// Call it between the beginning and the end of the request's item.
static inline void open_request(struct log_builder *builder, struct tracker *tracker,
				uint64_t request, uint8_t item)
{
	uint32_t index = POOL_TAKE(&builder->requests);
	*POOL_AT(&builder->requests, index) = (struct open_request){
		tracker - builder->trackers.items, item, reel_position(&tracker->logged.reel)};
	index_map_put(&builder->request_by_key, request_key(tracker->pid, request), index);
}

/// The result is valid until a request is opened, and NULL if this one is not known.
static inline const struct open_request *
close_request(struct log_builder *builder, const struct tracker *tracker, uint64_t request)
{
	uint32_t index =
		index_map_take(&builder->request_by_key, request_key(tracker->pid, request));
	if (index == NO_INDEX)
		return NULL;
	POOL_GIVE_BACK(&builder->requests, index);
	return POOL_AT(&builder->requests, index);
}

static void change_item(struct log_builder *builder, const struct open_request *request,
			const void *bytes, size_t size_bytes)
{
	struct tracker *tracker = &builder->trackers.items[request->tracker];
	reel_patch(&tracker->logged.reel, &builder->log->spool, request->position, bytes,
		   size_bytes);
}

static inline void put_message(struct log_builder *builder, struct tracker *tracker, uint8_t item,
			       const struct message_detail *message)
{
	uint8_t *out = begin_item(builder->log, tracker, item);
	if (message->request && (item == ITEM_SEND || item == ITEM_POST))
		open_request(builder, tracker, message->request, item);
	out = varint_encode(out, message->communicator.index);
	out = varint_encode(out, message->peer);
	out = varint_encode(out, message->tag);
	out = varint_encode(out, message->bytes);
	reel_end_record(&tracker->logged.reel, varint_encode(out, message->request));
}

/// Receives match in the order in which they were posted, so a post needs its message's source
/// and tag. Until it has them it is void.
static void put_post(struct log_builder *builder, struct tracker *tracker,
		     const struct message_detail *message)
{
	if (message->request == 0)
		return;
	if (message->peer != DETAIL_ANY && message->tag != DETAIL_ANY) {
		put_message(builder, tracker, ITEM_POST, message);
		return;
	}
	uint8_t *out = begin_item(builder->log, tracker, ITEM_WILD_POST | ITEM_IS_VOID);
	open_request(builder, tracker, message->request, ITEM_WILD_POST);
	memset(out, 0, sizeof(struct found_source));
	out = varint_encode(out + sizeof(struct found_source), message->communicator.index);
	reel_end_record(&tracker->logged.reel, varint_encode(out, message->request));
}

static void put_receive(struct log_builder *builder, struct tracker *tracker,
			const struct message_detail *message)
{
	const struct open_request *post =
		message->request ? close_request(builder, tracker, message->request) : NULL;
	if (post && post->item == ITEM_WILD_POST) {
		struct found_source source = {message->peer, message->tag};
		uint8_t start[1 + sizeof(source)] = {ITEM_WILD_POST};
		memcpy(start + 1, &source, sizeof(source));
		change_item(builder, post, start, sizeof(start));
	}
	put_message(builder, tracker, ITEM_RECEIVE, message);
}

static void put_collective(struct call_log *log, struct tracker *tracker,
			   const struct collective_detail *collective)
{
	const uint64_t values[] = {collective->communicator.index, collective->kind,
				   collective->root, collective->received_bytes,
				   collective->request};
	put_item(log, tracker, ITEM_COLLECTIVE, values, ARRAY_LENGTH(values));
}

static void cancel(struct log_builder *builder, const struct tracker *tracker, uint64_t request)
{
	const struct open_request *open = close_request(builder, tracker, request);
	if (open)
		change_item(builder, open, &(uint8_t){open->item | ITEM_IS_VOID}, 1);
}

static void put_detail(struct log_builder *builder, struct tracker *tracker,
		       const struct event_detail *detail)
{
	switch (detail->kind) {
	case DETAIL_SEND:
		put_message(builder, tracker, ITEM_SEND, &detail->message);
		break;
	case DETAIL_POST:
		put_post(builder, tracker, &detail->message);
		break;
	case DETAIL_RECEIVE:
		put_receive(builder, tracker, &detail->message);
		break;
	case DETAIL_PROBE:
		put_message(builder, tracker, ITEM_PROBE, &detail->message);
		break;
	case DETAIL_COLLECTIVE:
		put_collective(builder->log, tracker, &detail->collective);
		break;
	case DETAIL_COMPLETE:
		close_request(builder, tracker, detail->request);
		put_item(builder->log, tracker, ITEM_COMPLETE, &detail->request, 1);
		break;
	case DETAIL_CANCEL:
		cancel(builder, tracker, detail->request);
		break;
	default:
		break;
	}
}

/// If its call was lost, it gets one of no length, as all later matches depend on it.
static void put_stray_detail(struct log_builder *builder, struct tracker *tracker,
			     const struct event_detail *detail, uint64_t time_ns)
{
	if (!detail_is_mpi(detail->kind))
		return;
	enter_mpi(builder->log, tracker, ACTIVITY_UNTRACED, time_ns);
	put_detail(builder, tracker, detail);
	leave_mpi(builder->log, tracker, time_ns, true);
}

static struct tracker *find_tracker(struct log_builder *builder, uint32_t pid,
				    const struct event_batch *batch)
{
	for (size_t i = builder->first_thread + builder->trackers.count; i <= batch->thread.index;
	     i++)
		VEC_PUSH(&builder->trackers, (struct tracker){.logged.thread = {i}});
	struct tracker *tracker =
		&builder->trackers.items[batch->thread.index - builder->first_thread];
	if (!tracker->started) {
		tracker->started = true;
		tracker->pid = pid;
		tracker->logged.start_ns = tracker->last_ns = batch->times_ns[0];
		make_room(tracker, ACTIVITY_OWN);
	}
	return tracker;
}

static inline void add_event_in_mpi(struct call_log *log, struct tracker *tracker, uint32_t code,
				    uint64_t time_ns)
{
	if (code >= EVENT_ENTER)
		tracker->mpi_depth++;
	else if (code <= EVENT_ABANDON && --tracker->mpi_depth == 0)
		leave_mpi(log, tracker, time_ns, code == EVENT_LEAVE);
}

static inline void enter(struct log_builder *builder, struct tracker *tracker, uint32_t index,
			 uint64_t time_ns)
{
	const struct known_function *function = &builder->functions.items[index];
	if (!LIKELY(function->activity))
		add_activity(builder, index);
	if (function->role != ROLE_WORK) {
		enter_mpi(builder->log, tracker, function->activity, time_ns);
		return;
	}
	if (!LIKELY(function->activity < tracker->spans_ns.count))
		make_room(tracker, function->activity);
	VEC_PUSH(&tracker->callers, tracker->current);
	tracker->current = function->activity;
}

void log_builder_add(struct log_builder *builder, uint32_t pid, const struct event_batch *batch)
{
	struct call_log *log = builder->log;
	struct tracker *tracker = find_tracker(builder, pid, batch);
	const struct event_detail *detail = batch->details;
	uint64_t last_ns = tracker->last_ns;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		uint64_t time_ns = batch->times_ns[i];
		uint64_t step_ns = time_ns - last_ns;
		relay_read_ahead(&batch->codes[i], sizeof(code));
		relay_read_ahead(&batch->times_ns[i], sizeof(time_ns));
		relay_read_ahead(detail, sizeof(*detail));
		last_ns = time_ns;
		if (tracker->mpi_depth > 0) {
			if (code == EVENT_DETAIL)
				put_detail(builder, tracker, detail++);
			else
				add_event_in_mpi(log, tracker, code, time_ns);
			continue;
		}
		add_span(tracker, code == EVENT_OWN_TIME ? ACTIVITY_OWN : tracker->current,
			 step_ns);
		if (code >= EVENT_ENTER)
			enter(builder, tracker, code - EVENT_ENTER, time_ns);
		else if (code <= EVENT_ABANDON)
			tracker->current = tracker->callers.items[--tracker->callers.count];
		else if (code == EVENT_DETAIL)
			put_stray_detail(builder, tracker, detail++, time_ns);
		else if (code == EVENT_OWN_TIME && !tracker->logged.finalized)
			tracker->logged.own_ns += step_ns;
	}
	tracker->last_ns = last_ns;
}

static void end_thread(struct call_log *log, struct tracker *tracker)
{
	if (tracker->mpi_depth > 0)
		leave_mpi(log, tracker, tracker->last_ns, false);
	if (!tracker->logged.finalized)
		tracker->logged.end_ns = tracker->last_ns;
	reel_finish(&tracker->logged.reel, &log->spool);
	if (tracker->has_calls)
		VEC_PUSH(&log->threads, tracker->logged);
	vec_release(&tracker->callers);
	vec_release(&tracker->spans_ns);
	vec_release(&tracker->spanned);
}

void log_builder_end_file(struct log_builder *builder)
{
	VEC_FOREACH(tracker, &builder->trackers)
		end_thread(builder->log, tracker);
	builder->first_thread += builder->trackers.count;
	builder->trackers.count = 0;
	index_map_release(&builder->request_by_key);
	index_map_keep_sparse(&builder->request_by_key);
	builder->requests.all.count = 0;
	builder->requests.unused.count = 0;
}

void log_builder_free(struct log_builder *builder)
{
	vec_release(&builder->functions);
	vec_release(&builder->trackers);
	index_map_release(&builder->request_by_key);
	POOL_RELEASE(&builder->requests);
	free(builder);
}
