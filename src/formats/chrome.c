#include "formats/chrome.h"

#include "base/buffer.h"
#include "base/json_writer.h"
#include "profile/facts.h"

enum {
	NS_PER_US = 1000,
	/// Linux gives out no thread id this high.
	FIRST_SPARE_TID = 1 << 22,
	/// Twenty digits and a point.
	MAX_TIME_CHARACTERS = 21,
};

struct track {
	uint32_t tid;
	/// How each of the thread's events starts: `{"pid":1,"tid":2,"ts":`.
	char *prefix;
	uint64_t depth;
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
	/// By function: how the event that begins a call ends.
	string_list begin_suffixes;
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

static void add_track(struct chrome_writer *writer)
{
	uint32_t index = writer->tracks.count;
	const struct thread *thread = &writer->profile->threads.items[index];
	// After an exec, in a reused id or in a second run, two threads would share a viewer's
	// track.
	uint32_t tid = thread->tid;
	if (tid >= FIRST_SPARE_TID ||
	    index_map_get(&writer->track_by_ids, index_pair(thread->pid, tid)) != NO_INDEX)
		tid = FIRST_SPARE_TID + writer->counts.renumbered_threads++;
	index_map_put(&writer->track_by_ids, index_pair(thread->pid, tid), index);
	char *prefix = string_format("{\"pid\":%u,\"tid\":%u,\"ts\":", thread->pid, tid);
	VEC_PUSH(&writer->tracks, (struct track){.tid = tid, .prefix = prefix});
}

static void catch_up_with_definitions(struct chrome_writer *writer)
{
	const struct profile *profile = writer->profile;
	while (writer->tracks.count < profile->threads.count)
		add_track(writer);
	for (size_t i = writer->begin_suffixes.count; i < profile->functions.count; i++) {
		AUTO(memory_release) char *name = json_quote(profile->functions.items[i].name);
		string_list_adopt(
			&writer->begin_suffixes,
			string_format(",\"ph\":\"B\",\"cat\":\"call\",\"name\":%s}", name));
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

static void put_event(struct chrome_writer *writer, const struct track *track, uint64_t time_ns,
		      const char *suffix)
{
	writer->event.size = 0;
	buffer_puts(&writer->event, track->prefix);
	append_microseconds(&writer->event, time_ns);
	buffer_puts(&writer->event, suffix);
	json_put_raw(&writer->json, NULL, buffer_text(&writer->event));
}

#define END_SUFFIX ",\"ph\":\"E\"}"
#define END_SUFFIX_SAYING(how) ",\"ph\":\"E\",\"args\":{\"end\":\"" how "\"}}"
#define OWN_TIME_SUFFIX ",\"ph\":\"B\",\"cat\":\"hotseat\",\"name\":\"[hotseat]\"}"

void chrome_writer_add(struct chrome_writer *writer, const struct event_batch *batch)
{
	static const char *const end_suffixes[] = {
		[EVENT_LEAVE] = END_SUFFIX,
		[EVENT_UNWIND] = END_SUFFIX_SAYING("unwound"),
		[EVENT_ABANDON] = END_SUFFIX_SAYING("estimated"),
	};
	catch_up_with_definitions(writer);
	struct track *track = &writer->tracks.items[batch->thread.index];
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		uint64_t time_ns = batch->times_ns[i];
		if (code >= EVENT_ENTER) {
			put_event(writer, track, time_ns,
				  writer->begin_suffixes.items[code - EVENT_ENTER]);
			track->depth++;
			writer->counts.calls++;
		} else if (code <= EVENT_ABANDON) {
			put_event(writer, track, time_ns, end_suffixes[code]);
			track->depth--;
		} else if (code == EVENT_OWN_TIME && track->started) {
			put_event(writer, track, track->last_ns, OWN_TIME_SUFFIX);
			put_event(writer, track, time_ns, END_SUFFIX);
		}
		track->last_ns = time_ns;
		track->started = true;
	}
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

/// Names come last, as a thread can change its own at any time. A process is named after the last
/// program that it ran.
static void put_names(struct chrome_writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO(index_map_release) struct index_map named_processes = {0};
	for (uint32_t i = profile->threads.count; i-- > 0;) {
		const struct thread *thread = &profile->threads.items[i];
		uint32_t tid = writer->tracks.items[i].tid;
		if (index_map_get(&named_processes, thread->pid) == NO_INDEX)
			put_name(&writer->json, "process_name", thread->pid, tid, thread->program);
		index_map_put(&named_processes, thread->pid, i);

		bool unreliable = profile_text(profile, FACT_OF_THREAD, i, FACT_UNRELIABLE);
		AUTO(memory_release)
		char *name =
			string_format("%s%s", profile_thread_name(profile, (struct thread_id){i}),
				      unreliable ? " [unreliable]" : "");
		put_name(&writer->json, "thread_name", thread->pid, tid, name);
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
	json_begin_object(json, "facts");
	VEC_FOREACH(fact, &writer->profile->facts) {
		if (fact->subject == FACT_OF_RUN && fact->text)
			json_put_string(json, fact->name, fact->text);
		else if (fact->subject == FACT_OF_RUN)
			json_put_number(json, fact->name, fact->number);
	}
	json_end_object(json);
	json_end_object(json);
}

struct chrome_counts chrome_writer_finish(struct chrome_writer *writer)
{
	catch_up_with_definitions(writer);
	VEC_FOREACH(track, &writer->tracks) {
		writer->counts.open_calls += track->depth;
		for (; track->depth > 0; track->depth--)
			put_event(writer, track, track->last_ns, END_SUFFIX_SAYING("cut short"));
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
	VEC_FOREACH(track, &writer->tracks)
		free(track->prefix);
	vec_release(&writer->tracks);
	index_map_release(&writer->track_by_ids);
	string_list_release(&writer->begin_suffixes);
	buffer_release(&writer->event);
	free(writer);
}
