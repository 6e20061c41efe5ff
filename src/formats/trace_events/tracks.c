#include "formats/trace_events/tracks.h"

#include <sys/param.h>

#include "base/text.h"
#include "profile/format.h"

enum {
	BATCH_EVENTS = 4096,
	/// For the spans of one thread that cross each other.
	MAX_LANES = 64,
	/// Linux gives out no id this high.
	FIRST_SPARE_ID = 1 << 22,
	/// Of an id, as it is compared with the last event's.
	MAX_RECENT_BYTES = 24,
	MAX_TRACKS = 1 << 20,
};

/// A process's or a thread's id.
struct label {
	uint32_t number;
	/// NULL unless a process has been given one.
	const char *name;
	/// It is no number that fits, so `number` is made up.
	bool is_text;
};

struct track {
	/// Indices of labels.
	uint32_t pid;
	uint32_t tid;
	const char *name;
	struct track_events events;
	uint64_t origin_ns;
	struct thread_id thread;
};

struct recent_id {
	char text[MAX_RECENT_BYTES];
	size_t length;
	uint32_t label;
};

struct tracks {
	struct import *import;
	struct string_table label_texts;
	VEC(struct label) labels;
	struct recent_id recent_pid;
	struct recent_id recent_tid;
	struct buffer scratch;
	VEC(struct track) list;
	struct index_map by_ids;

	struct nesting_counts counts;
	uint64_t crossing_count;
	uint64_t dropped_count;
	/// The walk is of the track before this one.
	size_t next_track;
	unsigned lane;
	struct thread_id thread;
	struct span_walk walk;
	uint32_t codes[BATCH_EVENTS];
	uint64_t times_ns[BATCH_EVENTS];
};

static void tracks_free(void *context)
{
	struct tracks *tracks = context;
	string_table_release(&tracks->label_texts);
	vec_release(&tracks->labels);
	buffer_release(&tracks->scratch);
	VEC_FOREACH(track, &tracks->list)
		track_events_release(&track->events);
	vec_release(&tracks->list);
	index_map_release(&tracks->by_ids);
	span_walk_release(&tracks->walk);
	free(tracks);
}

static uint32_t find_label(struct tracks *tracks, struct token id, struct recent_id *recent)
{
	if (id.length == 0)
		id = (struct token){"0", .length = 1};
	if (id.length == recent->length && memcmp(id.start, recent->text, id.length) == 0)
		return recent->label;
	tracks->scratch.size = 0;
	token_append_text(id, &tracks->scratch);
	const char *text = buffer_text(&tracks->scratch);
	uint32_t index = string_table_intern(&tracks->label_texts, text);
	if (index == tracks->labels.count) {
		uint64_t number;
		bool is_number = text_parse_count(text, UINT32_MAX, &number);
		VEC_PUSH(&tracks->labels,
			 (struct label){is_number ? number : FIRST_SPARE_ID + index,
					.is_text = !is_number});
	}
	if (id.length <= MAX_RECENT_BYTES) {
		*recent = (struct recent_id){.length = id.length, .label = index};
		memcpy(recent->text, id.start, id.length);
	}
	return index;
}

/// uftrace and others give a main thread no id of its own.
static struct track *find_track(struct tracks *tracks, struct token pid, struct token tid)
{
	struct track track = {.pid = find_label(tracks, pid, &tracks->recent_pid)};
	track.tid = find_label(tracks, tid.length > 0 ? tid : pid, &tracks->recent_tid);
	uint32_t index = index_map_get(&tracks->by_ids, index_pair(track.pid, track.tid));
	if (index == NO_INDEX) {
		index = tracks->list.count;
		index_map_put(&tracks->by_ids, index_pair(track.pid, track.tid), index);
		VEC_PUSH(&tracks->list, track);
	}
	if (index == MAX_TRACKS)
		import_refuse(tracks->import, "it has more than %s threads",
			      text_count(MAX_TRACKS).text);
	return &tracks->list.items[index];
}

struct track_events *tracks_find(struct tracks *tracks, struct token pid, struct token tid)
{
	return &find_track(tracks, pid, tid)->events;
}

void tracks_name_thread(struct tracks *tracks, struct token pid, struct token tid, const char *name)
{
	find_track(tracks, pid, tid)->name =
		string_table_keep(&tracks->import->profile.strings, name);
}

void tracks_name_process(struct tracks *tracks, struct token pid, const char *name)
{
	uint32_t label = find_label(tracks, pid, &tracks->recent_pid);
	tracks->labels.items[label].name =
		string_table_keep(&tracks->import->profile.strings, name);
}

static struct thread describe(const struct tracks *tracks, const struct track *track)
{
	const struct label *pid = &tracks->labels.items[track->pid];
	const struct label *tid = &tracks->labels.items[track->tid];
	char *const *texts = tracks->label_texts.strings.items;
	struct thread thread = {pid->number, tid->number, track->name, pid->name};
	if (!thread.program || !*thread.program)
		thread.program = pid->is_text ? texts[track->pid] : "";
	if (!thread.name || !*thread.name)
		thread.name = tid->is_text ? texts[track->tid] : thread.program;
	return thread;
}

static uint64_t last_end_ns(const trace_span_list *spans)
{
	uint64_t end_ns = 0;
	VEC_FOREACH(span, spans)
		end_ns = MAX(end_ns, span->end_ns);
	return end_ns;
}

/// Returns how long after its origin the track ends.
static uint64_t place_in_time(struct tracks *tracks, struct track *track, uint64_t origin_ns)
{
	trace_span_list *spans = &track->events.spans;
	track->origin_ns = origin_ns;
	if (spans->items[0].start_ns - origin_ns >= MAX_TIME_NS / 2) {
		track->origin_ns = spans->items[0].start_ns;
		import_note(tracks->import,
			    "some threads begin over a year after others, and are shown from 0");
	}
	size_t kept = 0;
	VEC_FOREACH(span, spans)
		if (span->end_ns - track->origin_ns < MAX_TIME_NS)
			spans->items[kept++] = *span;
		else
			import_skip_record(tracks->import, "a span that ends years after others");
	spans->count = kept;
	return kept > 0 ? last_end_ns(spans) - track->origin_ns : 0;
}

bool tracks_settle(struct tracks *tracks)
{
	uint64_t origin_ns = UINT64_MAX;
	VEC_FOREACH(track, &tracks->list) {
		track_events_settle(&track->events, &tracks->counts);
		if (track->events.spans.count > 0)
			origin_ns = MIN(origin_ns, track->events.spans.items[0].start_ns);
	}
	struct profile *profile = &tracks->import->profile;
	uint64_t elapsed_ns = 0;
	VEC_FOREACH(track, &tracks->list) {
		if (track->events.spans.count == 0)
			continue;
		uint64_t end_ns = place_in_time(tracks, track, origin_ns);
		elapsed_ns = MAX(elapsed_ns, end_ns);
		track->thread = profile_add_thread(profile, describe(tracks, track));
	}
	profile_set_count(profile, FACT_ELAPSED_NS, elapsed_ns);
	return profile->threads.count > 0;
}

static void note_counts(const struct tracks *tracks)
{
	struct import *import = tracks->import;
	const struct nesting_counts *counts = &tracks->counts;
	profile_set_count(&import->profile, FACT_UNMATCHED_RETURNS, counts->stray_ends);
	if (counts->trimmed > 0)
		import_note(import, "%s span%s shortened by at most 1 us, so as to nest",
			    text_count(counts->trimmed).text,
			    counts->trimmed == 1 ? " is" : "s are");
	if (tracks->crossing_count > 0)
		import_note(import,
			    "%s span%s the end of another, and so %s on a thread marked [overlap]",
			    text_count(tracks->crossing_count).text,
			    tracks->crossing_count == 1 ? " crosses" : "s cross",
			    tracks->crossing_count == 1 ? "is" : "are");
	uint64_t dropped = tracks->dropped_count + counts->too_deep;
	profile_set_count(&import->profile, FACT_LOST_EVENTS, dropped);
	if (dropped > 0)
		profile_add_warning(&import->profile,
				    "%s span%s left out, as more than %d cross each other, or more "
				    "than %s nest",
				    text_count(dropped).text, dropped == 1 ? " is" : "s are",
				    MAX_LANES, text_count(MAX_IMPORTED_DEPTH).text);
}

/// Goes on with the spans that did not fit the last lane, as a thread of their own.
static void begin_lane(struct tracks *tracks)
{
	trace_span_list spans = tracks->walk.crossing;
	tracks->walk.crossing = (trace_span_list){0};
	span_walk_release(&tracks->walk);
	tracks->walk.spans = spans;
	if (tracks->lane++ == 0)
		tracks->crossing_count += spans.count;
	struct thread thread = describe(tracks, &tracks->list.items[tracks->next_track - 1]);
	AUTO(memory_release)
	char *name = string_format("%s%s[overlap]", thread.name, *thread.name ? " " : "");
	thread.name = name;
	tracks->thread = profile_add_thread(&tracks->import->profile, thread);
}

static bool begin_next_walk(struct tracks *tracks)
{
	if (tracks->walk.crossing.count > 0 && tracks->lane + 1 < MAX_LANES) {
		begin_lane(tracks);
		return true;
	}
	tracks->dropped_count += tracks->walk.crossing.count;
	span_walk_release(&tracks->walk);
	if (tracks->next_track == tracks->list.count)
		return false;
	struct track *track = &tracks->list.items[tracks->next_track++];
	tracks->walk.spans = track->events.spans;
	track->events.spans = (trace_span_list){0};
	tracks->thread = track->thread;
	tracks->lane = 0;
	return true;
}

static bool next_batch(void *context, struct event_batch *out)
{
	struct tracks *tracks = context;
	while (tracks->walk.spans.count > 0 || begin_next_walk(tracks)) {
		size_t count = span_walk_next(&tracks->walk, &tracks->counts,
					      tracks->list.items[tracks->next_track - 1].origin_ns,
					      BATCH_EVENTS, tracks->codes, tracks->times_ns);
		*out = (struct event_batch){tracks->thread, count, tracks->codes,
					    .times_ns = tracks->times_ns};
		if (count > 0)
			return true;
		tracks->walk.spans.count = 0;
	}
	note_counts(tracks);
	return false;
}

struct tracks *tracks_new(struct import *import)
{
	struct tracks *tracks = memory_new(1, sizeof(*tracks));
	tracks->import = import;
	import->events = (struct import_events){tracks, next_batch, tracks_free};
	return tracks;
}
