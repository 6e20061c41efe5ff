#include "analysis/tracks.h"

#include <sys/param.h>

#include "base/random.h"

enum {
	/// Twice what a page takes, so that the last joining decides the detail.
	WORKING_SPANS = 500000
};

static uint64_t window_end_ns(const struct tracks *tracks)
{
	return tracks->window.until_ns ? tracks->window.until_ns : UINT64_MAX;
}

static bool is_in_window(const struct tracks *tracks, uint64_t start_ns, uint64_t end_ns)
{
	return end_ns >= tracks->window.from_ns && start_ns <= window_end_ns(tracks);
}

static void add_span(struct tracks *tracks, span_list *row, uint32_t function, uint64_t start_ns,
		     uint64_t end_ns)
{
	if (!is_in_window(tracks, start_ns, end_ns))
		return;
	start_ns = MAX(start_ns, tracks->window.from_ns);
	end_ns = MIN(end_ns, window_end_ns(tracks));
	VEC_PUSH(row, (struct span){start_ns, end_ns, end_ns - start_ns, .calls = 1,
				    .function = function});
	tracks->span_count++;
}

static void add_state(struct tracks *tracks, struct track *track, enum thread_state state,
		      uint64_t start_ns, uint64_t end_ns)
{
	if (state != STATE_WORKING && end_ns > start_ns)
		add_span(tracks, &track->states[state], NO_INDEX, start_ns, end_ns);
}

static void update_state(struct tracks *tracks, struct track *track, uint64_t time_ns)
{
	enum thread_state state =
		track->open.count ? tracks->function_states.items[VEC_LAST(&track->open).function]
				  : STATE_WORKING;
	if (state == STATE_WORKING && track->is_between_regions)
		state = STATE_BARRIER;
	if (state == track->state)
		return;
	add_state(tracks, track, track->state, track->state_start_ns, time_ns);
	track->state = state;
	track->state_start_ns = time_ns;
}

static void close_call(struct tracks *tracks, struct track *track, uint64_t time_ns)
{
	size_t depth = --track->open.count;
	struct open_call call = track->open.items[depth];
	if (depth >= TRACK_MAX_DEPTH) {
		track->deep_calls += is_in_window(tracks, call.start_ns, time_ns);
		return;
	}
	while (track->rows.count <= depth)
		VEC_PUSH(&track->rows, (span_list){0});
	add_span(tracks, &track->rows.items[depth], call.function, call.start_ns, time_ns);
}

static void follow_team(struct track *track, enum detail_kind kind)
{
	if (kind == DETAIL_TEAM_END || kind == DETAIL_TEAM_BEGIN || kind == DETAIL_JOIN)
		track->is_between_regions = kind == DETAIL_TEAM_END;
}

static uint64_t aligned_ns(const struct job *job, struct thread_id thread, uint64_t time_ns)
{
	// A launcher's own threads read the clock that the ranks in its file do.
	uint32_t rank = thread.index < job->thread_ranks.count
				? job->thread_ranks.items[thread.index]
				: NO_INDEX;
	return alignment_time(job->alignment, rank == NO_INDEX ? job->ranks.items[0].rank : rank,
			      time_ns);
}

static struct track *find_track(struct tracks *tracks, struct thread_id thread)
{
	while (tracks->threads.count <= thread.index)
		VEC_PUSH(&tracks->threads, (struct track){.state = STATE_WORKING});
	return &tracks->threads.items[thread.index];
}

static void bound_memory(struct tracks *tracks)
{
	if (tracks->span_count >=
	    tracks->spans_after_joining + MAX(WORKING_SPANS, tracks->spans_after_joining))
		tracks_fit(tracks, WORKING_SPANS);
}

void tracks_add(struct tracks *tracks, const struct profile *profile,
		const struct event_batch *batch)
{
	struct track *track = find_track(tracks, batch->thread);
	const struct event_detail *detail = batch->details;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		uint64_t time_ns = batch->times_ns[i];
		if (tracks->window.job)
			time_ns = aligned_ns(tracks->window.job, batch->thread, time_ns);
		if (!track->has_events)
			track->start_ns = track->end_ns = time_ns;
		track->has_events = true;

		if (code >= EVENT_ENTER) {
			for (uint32_t next;
			     (next = tracks->function_states.count) <= code - EVENT_ENTER;)
				VEC_PUSH(&tracks->function_states,
					 thread_state_in(profile, (struct function_id){next}));
			VEC_PUSH(&track->open, (struct open_call){code - EVENT_ENTER, time_ns});
		} else if (code <= EVENT_ABANDON && track->open.count > 0) {
			close_call(tracks, track, time_ns);
		} else if (code == EVENT_OWN_TIME) {
			add_state(tracks, track, STATE_OWN, track->end_ns, time_ns);
		} else if (code == EVENT_DETAIL) {
			follow_team(track, detail++->kind);
		}
		update_state(tracks, track, time_ns);
		track->end_ns = time_ns;
	}
	bound_memory(tracks);
}

void tracks_finish(struct tracks *tracks)
{
	VEC_FOREACH(track, &tracks->threads) {
		while (track->open.count > 0)
			close_call(tracks, track, track->end_ns);
		add_state(tracks, track, track->state, track->state_start_ns, track->end_ns);
		track->start_ns = MAX(track->start_ns, tracks->window.from_ns);
		track->end_ns = MIN(track->end_ns, window_end_ns(tracks));
	}
}

static void align_row(span_list *row, const struct job *job, struct thread_id thread)
{
	VEC_FOREACH(span, row) {
		span->start_ns = aligned_ns(job, thread, span->start_ns);
		span->end_ns = aligned_ns(job, thread, span->end_ns);
	}
}

static void align_track(struct track *track, const struct job *job, struct thread_id thread)
{
	track->start_ns = aligned_ns(job, thread, track->start_ns);
	track->end_ns = aligned_ns(job, thread, track->end_ns);
	VEC_FOREACH(row, &track->rows)
		align_row(row, job, thread);
	for (size_t state = 0; state < ARRAY_LENGTH(track->states); state++)
		align_row(&track->states[state], job, thread);
}

struct job_listener {
	struct tracks *tracks;
	const struct call_log *log;
	uint64_t now_ns;
	struct random random;
};

static void hear_call(void *context, uint32_t actor, const struct logged_call *call)
{
	(void)actor;
	((struct job_listener *)context)->now_ns = call->enter_ns;
}

static void hear_wait(void *context, const struct wait_state *wait)
{
	struct job_listener *listener = context;
	struct track *track =
		find_track(listener->tracks, listener->log->threads.items[wait->waiter].thread);
	const span_list *earlier = &track->states[STATE_WAITING];
	uint64_t start_ns = listener->now_ns - MIN(wait->duration_ns, listener->now_ns);
	if (earlier->count > 0)
		start_ns = MAX(start_ns, VEC_LAST(earlier).end_ns);
	add_state(listener->tracks, track, STATE_WAITING, start_ns, listener->now_ns);
	bound_memory(listener->tracks);
}

/// A shuffle that keeps only its first places, so each message has the same chance.
static void hear_message(void *context, const struct matched_message *matched)
{
	struct job_listener *listener = context;
	struct tracks *tracks = listener->tracks;
	if (!is_in_window(tracks, matched->send_ns, matched->receive_ns))
		return;
	struct track_message message = {
		.sender = listener->log->threads.items[matched->sender].thread,
		.receiver = listener->log->threads.items[matched->receiver].thread,
		.send_ns = matched->send_ns,
		.receive_ns = matched->receive_ns,
		.bytes = matched->bytes,
		.tag = matched->tag,
	};
	size_t place = random_below(&listener->random, ++tracks->message_count);
	if (tracks->messages.count < TRACKS_MAX_MESSAGES)
		VEC_PUSH(&tracks->messages,
			 place < tracks->messages.count ? tracks->messages.items[place] : message);
	if (place < tracks->messages.count)
		tracks->messages.items[place] = message;
}

struct error *tracks_add_job(struct tracks *tracks, struct job *job, const struct profile *profile)
{
	for (uint32_t i = 0; !tracks->window.job && i < tracks->threads.count; i++)
		align_track(&tracks->threads.items[i], job, (struct thread_id){i});
	struct job_listener context = {.tracks = tracks, .log = &job->log};
	const struct replay_listener listener = {&context, hear_call, hear_wait,
						 .message = hear_message};
	struct replay_result result = {0};
	struct error *err = replay_run(job, profile, &listener, &result);
	vec_release(&result.matrix);
	return err;
}

/// Returns how many rows have spans.
static size_t join_all(struct tracks *tracks)
{
	size_t row_count = 0;
	tracks->span_count = 0;
	VEC_FOREACH(track, &tracks->threads) {
		size_t depths = track->rows.count;
		for (size_t i = 0; i < depths + ARRAY_LENGTH(track->states); i++) {
			span_list *row =
				i < depths ? &track->rows.items[i] : &track->states[i - depths];
			span_list_join(row, i > 0 && i < depths ? row - 1 : NULL,
				       tracks->resolution_ns, &tracks->joiner);
			tracks->span_count += row->count;
			row_count += row->count > 0;
			// Each of a job's ranks fills its rows in turn, and would keep that room.
			if (row->capacity > 2 * row->count + 1) {
				row->capacity = row->count + 1;
				row->items = memory_resize(row->items, row->capacity,
							   sizeof(*row->items));
			}
		}
	}
	return row_count;
}

void tracks_fit(struct tracks *tracks, size_t limit)
{
	const uint64_t first_resolution_ns = 16;
	// New spans get the resolution of the others first, which is often enough.
	bool is_first = tracks->resolution_ns > 0;
	size_t row_count = 0;
	while (tracks->span_count > MAX(limit, 2 * row_count) &&
	       tracks->resolution_ns < UINT64_MAX / 2) {
		if (!is_first)
			tracks->resolution_ns =
				MAX(tracks->resolution_ns + tracks->resolution_ns / 2,
				    first_resolution_ns);
		is_first = false;
		row_count = join_all(tracks);
	}
	tracks->spans_after_joining = tracks->span_count;
}

void tracks_drop(struct tracks *tracks, struct thread_id thread)
{
	struct track *track = &tracks->threads.items[thread.index];
	VEC_FOREACH(row, &track->rows) {
		tracks->span_count -= row->count;
		vec_release(row);
	}
	for (size_t state = 0; state < ARRAY_LENGTH(track->states); state++) {
		tracks->span_count -= track->states[state].count;
		vec_release(&track->states[state]);
	}
	vec_release(&track->rows);
	vec_release(&track->open);
	*track = (struct track){0};
	tracks->dropped_threads++;
}

void tracks_release(struct tracks *tracks)
{
	for (uint32_t i = 0; i < tracks->threads.count; i++)
		tracks_drop(tracks, (struct thread_id){i});
	vec_release(&tracks->threads);
	vec_release(&tracks->messages);
	vec_release(&tracks->function_states);
	span_joiner_release(&tracks->joiner);
}
