#include <math.h>
#include <sys/param.h>

#include "base/sorted.h"
#include "base/text.h"
#include "profile/ranks.h"
#include "report/html/sheet_writer.h"

enum {
	MAX_SPANS = 200000,
	MAX_TRACKS = 2048,
	/// Each row needs a few spans to show anything.
	MAX_ROWS = MAX_SPANS / 8,
};

struct shown_track {
	struct thread_id thread;
	uint32_t rank;
	const struct thread *definition;
	/// Falls as the time in calls rises.
	uint64_t idleness;
};

typedef VEC(struct shown_track) shown_track_list;

static int compare_tracks(const void *left, const void *right)
{
	const struct shown_track *a = left;
	const struct shown_track *b = right;
	int order = COMPARE(a->rank, b->rank);
	if (!order)
		order = COMPARE(a->definition->pid, b->definition->pid);
	return order ? order : COMPARE(a->thread.index, b->thread.index);
}

/// Keeps the busiest threads that there is room for, and drops the others.
static shown_track_list choose_tracks(const struct sheet_writer *writer)
{
	const struct profile *profile = writer->sheet->profile;
	struct tracks *tracks = writer->sheet->exhibit->tracks;
	shown_track_list shown = {0};
	for (struct thread_id id = {0}; id.index < tracks->threads.count; id.index++) {
		const struct track *track = &tracks->threads.items[id.index];
		uint64_t busy_ns = 0;
		size_t span_count = 0;
		VEC_FOREACH(row, &track->rows) {
			span_count += row->count;
			for (size_t i = 0; row == track->rows.items && i < row->count; i++)
				busy_ns += row->items[i].busy_ns;
		}
		if (span_count > 0)
			VEC_PUSH(&shown,
				 (struct shown_track){id, profile_thread_rank(profile, id),
						      &profile->threads.items[id.index], ~busy_ns});
	}
	VEC_SORT_BY(&shown, idleness);
	size_t kept = 0;
	size_t most_tracks = html_room_for(writer->room, MAX_TRACKS);
	size_t most_rows = html_room_for(writer->room, MAX_ROWS);
	for (size_t rows = 0; kept < shown.count && kept < most_tracks && rows < most_rows;)
		rows += tracks->threads.items[shown.items[kept++].thread.index].rows.count;
	for (size_t i = kept; i < shown.count; i++)
		tracks_drop(tracks, shown.items[i].thread);
	shown.count = kept;
	VEC_SORT(&shown, compare_tracks);
	return shown;
}

static void put_joined(struct json_writer *json, const span_list *row)
{
	json_begin_array(json, "calls");
	VEC_FOREACH(span, row)
		json_put_integer(json, NULL,
				 span->is_mixed ? -(int64_t)span->calls : (int64_t)span->calls);
	json_end_array(json);
	json_begin_array(json, "busy");
	VEC_FOREACH(span, row) {
		double share =
			span->calls == 1 || span->busy_ns >= span->end_ns - span->start_ns
				? 1
				: (double)span->busy_ns / (double)(span->end_ns - span->start_ns);
		json_put_integer(json, NULL, MAX(lround(100 * share), 1));
	}
	json_end_array(json);
}

static void put_time(struct json_writer *json, const char *key, uint64_t time_ns)
{
	json_put_integer(json, key, (int64_t)MIN(time_ns, INT64_MAX));
}

static void put_spans(const struct sheet_writer *writer, const char *key, const span_list *row)
{
	struct json_writer *json = writer->json;
	bool has_joined = false;
	uint64_t previous_ns = 0;
	json_begin_object(json, key);
	json_begin_array(json, "gap");
	VEC_FOREACH(span, row) {
		put_time(json, NULL, span->start_ns - previous_ns);
		previous_ns = span->end_ns;
		has_joined |= span->calls > 1;
	}
	json_end_array(json);
	json_begin_array(json, "length");
	VEC_FOREACH(span, row)
		put_time(json, NULL, span->end_ns - span->start_ns);
	json_end_array(json);
	if (!key) {
		json_begin_array(json, "function");
		VEC_FOREACH(span, row)
			json_put_integer(json, NULL,
					 sheet_place(writer, (struct function_id){span->function}));
		json_end_array(json);
	}
	if (has_joined)
		put_joined(json, row);
	json_end_object(json);
}

static void put_track(const struct sheet_writer *writer, const struct shown_track *shown)
{
	static const char *const state_keys[STATE_WORKING] = {
		[STATE_MPI] = "mpi",	     [STATE_WAITING] = "waiting",
		[STATE_BARRIER] = "barrier", [STATE_BLOCKED] = "blocked",
		[STATE_OWN] = "own",
	};
	struct json_writer *json = writer->json;
	const struct track *track =
		&writer->sheet->exhibit->tracks->threads.items[shown->thread.index];
	const char *name = profile_thread_name(writer->sheet->profile, shown->thread);
	json_begin_object(json, NULL);
	json_put_number(json, "rank", shown->rank == NO_INDEX ? NAN : (double)shown->rank);
	json_put_integer(json, "pid", shown->definition->pid);
	json_put_integer(json, "tid", shown->definition->tid);
	html_put_text(json, "name", *name ? name : shown->definition->program, HTML_MAX_NAME_BYTES);
	put_time(json, "start_ns", track->start_ns);
	put_time(json, "end_ns", track->end_ns);
	json_begin_array(json, "rows");
	VEC_FOREACH(row, &track->rows)
		put_spans(writer, NULL, row);
	json_end_array(json);
	json_begin_object(json, "states");
	for (size_t state = 0; state < ARRAY_LENGTH(state_keys); state++)
		if (track->states[state].count > 0)
			put_spans(writer, state_keys[state], &track->states[state]);
	json_end_object(json);
	json_end_object(json);
}

enum message_column {
	COLUMN_FROM,
	COLUMN_TO,
	COLUMN_SEND,
	COLUMN_LENGTH,
	COLUMN_BYTES,
	COLUMN_TAG,
	COLUMN_COUNT,
};

struct message_row {
	uint64_t send_ns;
	double cells[COLUMN_COUNT];
};

/// Returns how many the page has.
static size_t put_messages(const struct sheet_writer *writer, const shown_track_list *shown)
{
	static const char *const keys[COLUMN_COUNT] = {"from",	    "to",    "send_ns",
						       "length_ns", "bytes", "tag"};
	const struct tracks *tracks = writer->sheet->exhibit->tracks;
	AUTO(memory_release) uint32_t *places = indices_new(writer->sheet->profile->threads.count);
	for (uint32_t i = 0; i < shown->count; i++)
		places[shown->items[i].thread.index] = i;
	AUTO(vec_release) VEC(struct message_row) rows = {0};
	VEC_FOREACH(message, &tracks->messages) {
		uint32_t from = places[message->sender.index];
		uint32_t to = places[message->receiver.index];
		double send_ns = (double)message->send_ns;
		if (from != NO_INDEX && to != NO_INDEX &&
		    rows.count < html_room_for(writer->room, TRACKS_MAX_MESSAGES))
			VEC_PUSH(&rows,
				 (struct message_row){message->send_ns,
						      {from, to, send_ns,
						       (double)message->receive_ns - send_ns,
						       (double)message->bytes, message->tag}});
	}
	VEC_SORT_BY(&rows, send_ns);
	json_begin_object(writer->json, "messages");
	json_put_number(writer->json, "total", (double)tracks->message_count);
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		json_begin_array(writer->json, keys[column]);
		VEC_FOREACH(row, &rows)
			json_put_number(writer->json, NULL, row->cells[column]);
		json_end_array(writer->json);
	}
	json_end_object(writer->json);
	return rows.count;
}

struct timeline_counts {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t calls;
	uint64_t merged_calls;
	uint64_t deep_calls;
};

static struct timeline_counts count_calls(const struct tracks *tracks,
					  const shown_track_list *shown)
{
	struct timeline_counts counts = {.start_ns = UINT64_MAX};
	VEC_FOREACH(entry, shown) {
		const struct track *track = &tracks->threads.items[entry->thread.index];
		counts.start_ns = MIN(counts.start_ns, track->start_ns);
		counts.end_ns = MAX(counts.end_ns, track->end_ns);
		counts.deep_calls += track->deep_calls;
		VEC_FOREACH(row, &track->rows)
			VEC_FOREACH(span, row) {
				counts.calls += span->calls;
				counts.merged_calls += span->calls > 1 ? span->calls : 0;
			}
	}
	return counts;
}

static void tell_losses(const struct sheet_writer *writer, struct timeline_counts counts,
			size_t messages_shown)
{
	const struct tracks *tracks = writer->sheet->exhibit->tracks;
	const struct finding_topic note = {SECTION_TRUST, TONE_NOTE, .view = "timeline"};
	if (track_window_is_set(&tracks->window))
		findings_add(
			writer->findings, note,
			"The timeline has only the part from %s to %s, and calls are cut at its "
			"edges. All other views are of the whole run",
			text_duration((double)counts.start_ns).text,
			text_duration((double)counts.end_ns).text);
	if (counts.merged_calls > 0) {
		findings_add(
			writer->findings, note,
			"In the timeline, %s of %s calls are merged with their neighbours, into "
			"blocks of up to %s. All other views count each call",
			text_count(counts.merged_calls).text, text_count(counts.calls).text,
			text_duration((double)tracks->resolution_ns).text);
		findings_hint(writer->findings,
			      "--timeline FROM-TO gives a part of the run in more detail");
	}
	if (messages_shown < tracks->message_count)
		findings_add(
			writer->findings, note,
			"The timeline shows %s of the %s messages, chosen at random. The matrix "
			"counts all",
			text_count(messages_shown).text, text_count(tracks->message_count).text);
	sheet_note_left_out(writer, counts.deep_calls, "call",
			    "they are too deep for the timeline");
	sheet_note_left_out(writer, tracks->dropped_threads, "thread",
			    "the timeline has the busiest");
}

void sheet_write_timeline(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	struct tracks *tracks = writer->sheet->exhibit->tracks;
	AUTO(vec_release)
	shown_track_list shown = tracks ? choose_tracks(writer) : (shown_track_list){0};
	if (shown.count == 0) {
		json_put_null(json, "timeline");
		return;
	}
	tracks_fit(tracks, html_room_for(writer->room, MAX_SPANS));
	struct timeline_counts counts = count_calls(tracks, &shown);
	json_begin_object(json, "timeline");
	put_time(json, "start_ns", counts.start_ns);
	put_time(json, "end_ns", counts.end_ns);
	json_put_number(json, "calls", (double)counts.calls);
	json_put_number(json, "merged_calls", (double)counts.merged_calls);
	json_put_number(json, "deep_calls", (double)counts.deep_calls);
	json_put_number(json, "partly_traced", (double)sheet_count_partly_traced(writer->sheet));
	json_put_number(json, "tracks_left_out", (double)tracks->dropped_threads);
	put_time(json, "resolution_ns", counts.merged_calls ? tracks->resolution_ns : 0);
	json_begin_array(json, "tracks");
	VEC_FOREACH(track, &shown)
		put_track(writer, track);
	json_end_array(json);
	size_t messages_shown = put_messages(writer, &shown);
	json_end_object(json);
	tell_losses(writer, counts, messages_shown);
}
