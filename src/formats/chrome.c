#include "formats/chrome.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/json_writer.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/ranks.h"

enum {
	NS_PER_US = 1000,
	/// Linux gives out no thread id this high.
	FIRST_SPARE_TID = 1 << 22,
	/// Twenty digits and a point.
	MAX_TIME_CHARACTERS = 21,
	MAX_POINT_CHARACTERS = 128,
};

#define OWN_TIME_NAME ",\"cat\":\"hotseat\",\"name\":\"[hotseat]\""
#define PLAIN_ENDING "}"
#define ENDING_THAT_SAYS(how) ",\"args\":{\"end\":\"" how "\"}}"

/// A complete ("X") event. Pairs of "B" and "E" events would be simpler to stream, but Chrome's
/// DevTools match them on one stack for all threads.
struct slice {
	uint64_t start_ns;
	uint64_t end_ns;
	/// Pieces of the event's text.
	const char *name;
	const char *ending;
};

struct track {
	/// NO_INDEX for none.
	uint32_t rank;
	uint32_t pid;
	uint32_t tid;
	/// How each of the thread's events starts, up to its time.
	char *prefix;
	VEC(struct slice) open;
	/// Slices that have just ended and cover the same time, innermost first. A viewer takes the
	/// first of such slices for the outermost, so they wait here to be written in reverse.
	VEC(struct slice) ended;
	uint64_t last_ns;
	bool started;
};

/// Calls are written by hand from prepared pieces: a trace has hundreds of millions of them.
struct chrome_writer {
	const struct profile *profile;
	struct json_writer json;
	/// By thread.
	VEC(struct track) tracks;
	struct index_map track_by_ids;
	/// By function: the `name` of its slices.
	string_list names;
	struct buffer event;
	struct chrome_counts counts;
};

struct chrome_writer *chrome_writer_new(const struct profile *profile, FILE *out)
{
	struct chrome_writer *writer = memory_new(1, sizeof(*writer));
	writer->profile = profile;
	writer->json.out = out;
	json_begin_object(&writer->json, NULL);
	json_begin_array(&writer->json, "traceEvents");
	return writer;
}

/// A rank is a process, since process ids repeat from host to host.
static uint32_t viewer_pid(const struct profile *profile, const struct thread *thread,
			   uint32_t rank)
{
	if (rank != NO_INDEX)
		return rank;
	return profile_is_of_job(profile) ? MAX_RANKS + thread->pid : thread->pid;
}

static void add_track(struct chrome_writer *writer)
{
	uint32_t index = writer->tracks.count;
	const struct thread *thread = &writer->profile->threads.items[index];
	uint32_t rank = profile_thread_rank(writer->profile, (struct thread_id){index});
	uint32_t pid = viewer_pid(writer->profile, thread, rank);
	// After an exec, in a reused id or in a second run, two threads would share a viewer's
	// track.
	uint32_t tid = thread->tid;
	if (tid >= FIRST_SPARE_TID ||
	    index_map_get(&writer->track_by_ids, index_pair(pid, tid)) != NO_INDEX)
		tid = FIRST_SPARE_TID + writer->counts.renumbered_threads++;
	index_map_put(&writer->track_by_ids, index_pair(pid, tid), index);
	char *prefix = string_format("{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":", pid, tid);
	VEC_PUSH(&writer->tracks, (struct track){rank, pid, tid, .prefix = prefix});
}

static void catch_up_with_definitions(struct chrome_writer *writer)
{
	const struct profile *profile = writer->profile;
	while (writer->tracks.count < profile->threads.count)
		add_track(writer);
	for (size_t i = writer->names.count; i < profile->functions.count; i++) {
		AUTO(memory_release) char *name = json_quote(profile->functions.items[i].name);
		string_list_adopt(&writer->names,
				  string_format(",\"cat\":\"call\",\"name\":%s", name));
	}
}

/// Three decimals, without going through a double.
static void append_microseconds(struct buffer *out, uint64_t time_ns)
{
	char digits[MAX_TIME_CHARACTERS];
	char *end = digits + sizeof(digits);
	char *start = end;
	for (uint64_t unit = 1; unit < NS_PER_US; unit *= 10, time_ns /= 10)
		*--start = (char)('0' + time_ns % 10);
	*--start = '.';
	do
		*--start = (char)('0' + time_ns % 10);
	while (time_ns /= 10);
	buffer_append(out, start, end - start);
}

static void put_ended(struct chrome_writer *writer, struct track *track)
{
	struct buffer *event = &writer->event;
	while (track->ended.count > 0) {
		struct slice slice = track->ended.items[--track->ended.count];
		event->size = 0;
		buffer_puts(event, track->prefix);
		append_microseconds(event, slice.start_ns);
		buffer_puts(event, ",\"dur\":");
		append_microseconds(event, slice.end_ns - slice.start_ns);
		buffer_puts(event, slice.name);
		buffer_puts(event, slice.ending);
		json_put_raw(&writer->json, NULL, buffer_text(event));
	}
}

static void begin_slice(struct chrome_writer *writer, struct track *track, uint64_t time_ns,
			const char *name)
{
	put_ended(writer, track);
	VEC_PUSH(&track->open, (struct slice){.start_ns = time_ns, .name = name});
}

static void end_slice(struct chrome_writer *writer, struct track *track, uint64_t time_ns,
		      const char *ending)
{
	assert(track->open.count > 0);
	struct slice slice = track->open.items[--track->open.count];
	slice.end_ns = time_ns;
	slice.ending = ending;
	if (track->ended.count > 0 && (VEC_LAST(&track->ended).start_ns != slice.start_ns ||
				       VEC_LAST(&track->ended).end_ns != slice.end_ns))
		put_ended(writer, track);
	VEC_PUSH(&track->ended, slice);
}

void chrome_writer_add(struct chrome_writer *writer, const struct event_batch *batch)
{
	static const char *const endings[] = {
		[EVENT_LEAVE] = PLAIN_ENDING,
		[EVENT_UNWIND] = ENDING_THAT_SAYS("unwound"),
		[EVENT_ABANDON] = ENDING_THAT_SAYS("estimated"),
	};
	catch_up_with_definitions(writer);
	struct track *track = &writer->tracks.items[batch->thread.index];
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		uint64_t time_ns = batch->times_ns[i];
		if (code >= EVENT_ENTER) {
			begin_slice(writer, track, time_ns,
				    writer->names.items[code - EVENT_ENTER]);
			writer->counts.calls++;
		} else if (code <= EVENT_ABANDON) {
			end_slice(writer, track, time_ns, endings[code]);
		} else if (code == EVENT_OWN_TIME && track->started) {
			begin_slice(writer, track, track->last_ns, OWN_TIME_NAME);
			end_slice(writer, track, time_ns, PLAIN_ENDING);
		}
		track->last_ns = time_ns;
		track->started = true;
	}
}

/// `members` are those that tell the event's kind.
static void put_point(struct chrome_writer *writer, const char *members, struct thread_id thread,
		      uint64_t time_ns)
{
	const struct track *track = &writer->tracks.items[thread.index];
	struct buffer *event = &writer->event;
	event->size = 0;
	buffer_printf(event,
		      "{%s,\"cat\":\"call\",\"name\":\"message\",\"pid\":%u,\"tid\":%u,\"ts\":",
		      members, track->pid, track->tid);
	append_microseconds(event, time_ns);
	buffer_puts(event, "}");
	json_put_raw(&writer->json, NULL, buffer_text(event));
}

void chrome_writer_add_arrow(struct chrome_writer *writer, const struct chrome_arrow *arrow)
{
	catch_up_with_definitions(writer);
	uint64_t id = ++writer->counts.arrows;
	// Perfetto ties an arrow to the slice around its end, and a slice does not include its own
	// end. DevTools tie it only to an event that starts at that very time, hence the instant.
	uint64_t end_ns = arrow->receive_ns - (arrow->receive_ns > arrow->send_ns);
	char members[MAX_POINT_CHARACTERS];
	snprintf(members, sizeof(members), "\"ph\":\"s\",\"id\":%" PRIu64, id);
	put_point(writer, members, arrow->sender, arrow->send_ns);
	snprintf(members, sizeof(members),
		 "\"ph\":\"I\",\"s\":\"t\",\"args\":{\"from\":%u,\"tag\":%u,\"bytes\":%" PRIu64 "}",
		 writer->tracks.items[arrow->sender.index].rank, arrow->tag, arrow->bytes);
	put_point(writer, members, arrow->receiver, end_ns);
	snprintf(members, sizeof(members), "\"ph\":\"f\",\"bp\":\"e\",\"id\":%" PRIu64, id);
	put_point(writer, members, arrow->receiver, end_ns);
}

static void put_name(struct json_writer *json, const char *kind, uint32_t pid, uint32_t tid,
		     const char *name)
{
	json_begin_object(json, NULL);
	json_put_integer(json, "pid", pid);
	json_put_integer(json, "tid", tid);
	json_put_integer(json, "ts", 0);
	json_put_string(json, "ph", "M");
	json_put_string(json, "cat", "__metadata");
	json_put_string(json, "name", kind);
	json_begin_object(json, "args");
	json_put_string(json, "name", name);
	json_end_object(json);
	json_end_object(json);
}

static void put_process_name(struct chrome_writer *writer, struct thread_id thread)
{
	const struct track *track = &writer->tracks.items[thread.index];
	const char *host = profile_text(writer->profile, FACT_OF_THREAD, thread.index, FACT_HOST);
	AUTO(buffer_release) struct buffer name = {0};
	if (track->rank != NO_INDEX)
		buffer_printf(&name, "rank %u: ", track->rank);
	buffer_puts(&name, writer->profile->threads.items[thread.index].program);
	if (host && *host)
		buffer_printf(&name, " on %s", host);
	put_name(&writer->json, "process_name", track->pid, track->tid, buffer_text(&name));
}

/// Names come last, as a thread can change its own at any time. A process is named after the last
/// program that it ran.
static void put_names(struct chrome_writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO(index_map_release) struct index_map named_processes = {0};
	for (uint32_t i = profile->threads.count; i-- > 0;) {
		const struct track *track = &writer->tracks.items[i];
		if (index_map_get(&named_processes, track->pid) == NO_INDEX)
			put_process_name(writer, (struct thread_id){i});
		index_map_put(&named_processes, track->pid, i);

		bool unreliable = profile_text(profile, FACT_OF_THREAD, i, FACT_UNRELIABLE);
		AUTO(memory_release)
		char *name =
			string_format("%s%s", profile_thread_name(profile, (struct thread_id){i}),
				      unreliable ? " [unreliable]" : "");
		put_name(&writer->json, "thread_name", track->pid, track->tid, name);
	}
}

static void put_run(struct chrome_writer *writer)
{
	struct json_writer *json = &writer->json;
	json_begin_object(json, "otherData");
	json_begin_array(json, "command");
	VEC_FOREACH(word, &writer->profile->command)
		json_put_string(json, NULL, *word);
	json_end_array(json);
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(writer->profile);
	json_put_string(json, "cut_short_reason", cut_short);
	bool is_merged = profile_count(writer->profile, FACT_OF_RUN, 0, FACT_RANKS_READ);
	json_begin_object(json, "facts");
	VEC_FOREACH(fact, &writer->profile->facts) {
		if (fact->subject != FACT_OF_RUN ||
		    (is_merged && strcmp(fact->name, FACT_RANK) == 0))
			continue;
		if (fact->text)
			json_put_string(json, fact->name, fact->text);
		else
			json_put_number(json, fact->name, fact->number);
	}
	json_end_object(json);
	json_end_object(json);
}

struct chrome_counts chrome_writer_finish(struct chrome_writer *writer)
{
	catch_up_with_definitions(writer);
	VEC_FOREACH(track, &writer->tracks) {
		writer->counts.open_calls += track->open.count;
		while (track->open.count > 0)
			end_slice(writer, track, track->last_ns, ENDING_THAT_SAYS("cut short"));
		put_ended(writer, track);
	}
	put_names(writer);
	json_end_array(&writer->json);
	json_put_string(&writer->json, "displayTimeUnit", "ns");
	put_run(writer);
	json_end_object(&writer->json);
	return writer->counts;
}

void chrome_writer_free(struct chrome_writer *writer)
{
	VEC_FOREACH(track, &writer->tracks) {
		free(track->prefix);
		vec_release(&track->open);
		vec_release(&track->ended);
	}
	vec_release(&writer->tracks);
	index_map_release(&writer->track_by_ids);
	string_list_release(&writer->names);
	buffer_release(&writer->event);
	free(writer);
}
