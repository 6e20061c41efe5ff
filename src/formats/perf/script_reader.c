#include "formats/perf/script_reader.h"

#include <sys/param.h>

#include "base/text.h"
#include "formats/import/recognise.h"
#include "formats/perf/events.h"
#include "formats/perf/script_frames.h"
#include "formats/perf/tally.h"

/// For samples that do not say what they are of.
#define UNNAMED_EVENT "event"

enum {
	JUDGED_LINES = 40
};

/// How the line starts that has the fields which follow a call chain or a line of source.
static const char *const trailer_starts[] = {"ABI:", "ilen:", "insn:",	"0x",
					     "|",    "IPC:",  "metric:"};

enum state {
	BETWEEN_SAMPLES,
	IN_SAMPLE,
	/// After a record that is no sample, which may have more lines.
	IN_OTHER_RECORD,
	/// After what is a heading only if a frame follows.
	AFTER_DOUBTFUL_LINE,
};

struct script_reader {
	struct import *import;
	struct script_frames *frames;
	struct tally tally;
	/// In the order of the tally's events, and of the profile's threads.
	struct string_table event_names;
	struct string_table thread_keys;
	struct buffer key;

	enum state state;
	struct buffer doubtful;
	bool has_sure_headings;
	bool has_times;
	/// Of the sample at hand.
	uint32_t event;
	struct thread_id thread;
	uint64_t period;
	bool has_heading;
	bool has_own_frame;
	bool follows_blank;

	bool has_callers;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t lost_samples;
};

static void script_reader_release(struct script_reader *reader)
{
	script_frames_release(&reader->frames);
	tally_release(&reader->tally);
	string_table_release(&reader->event_names);
	string_table_release(&reader->thread_keys);
	buffer_release(&reader->key);
	buffer_release(&reader->doubtful);
}

static bool is_clock(const char *event)
{
	return text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
}

static uint32_t find_event(struct script_reader *reader, const struct script_heading *heading)
{
	if (reader->tally.events.count > 0 &&
	    span_equals(heading->event, reader->tally.events.items[reader->event].name))
		return reader->event;
	reader->key.size = 0;
	buffer_append(&reader->key, heading->event.start, span_length(heading->event));
	const char *name = reader->key.size > 0 ? buffer_text(&reader->key) : UNNAMED_EVENT;
	uint32_t event = string_table_intern(&reader->event_names, name);
	if (event < reader->tally.events.count)
		return event;
	if (event == MAX_PERF_EVENTS)
		import_refuse(reader->import, "it has more than %s events",
			      text_count(MAX_PERF_EVENTS).text);
	// perf prints no period for a tracepoint, which has a sample for each hit.
	const char *colon = strchr(name, ':');
	bool is_tracepoint = colon && colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")] != '\0';
	const char *unit = is_clock(name) ? UNIT_NS : UNIT_COUNT;
	tally_add_event(&reader->tally, name,
			heading->has_period || is_tracepoint ? unit : UNIT_SAMPLES);
	return event;
}

static struct thread_id find_thread(struct script_reader *reader,
				    const struct script_heading *heading)
{
	struct profile *profile = &reader->import->profile;
	if (profile->threads.count > 0) {
		const struct thread *last = &profile->threads.items[reader->thread.index];
		if (last->tid == heading->tid && last->pid == heading->pid &&
		    span_equals(heading->thread_name, last->name))
			return reader->thread;
	}
	reader->key.size = 0;
	buffer_printf(&reader->key, "%u/%u ", heading->pid, heading->tid);
	size_t name_offset = reader->key.size;
	buffer_append(&reader->key, heading->thread_name.start, span_length(heading->thread_name));
	const char *key = buffer_text(&reader->key);
	uint32_t index = string_table_intern(&reader->thread_keys, key);
	if (index == profile->threads.count)
		profile_add_thread(profile, (struct thread){heading->pid, heading->tid,
							    key + name_offset, key + name_offset});
	return (struct thread_id){index};
}

static void end_sample(struct script_reader *reader, struct stack_id base)
{
	if (reader->state == IN_SAMPLE) {
		reader->has_callers |= script_frames_count(reader->frames) > 1;
		tally_add(&reader->tally, reader->event, reader->thread,
			  script_frames_take_stack(reader->frames, base), reader->period);
	} else if (reader->state == AFTER_DOUBTFUL_LINE) {
		import_skip_record(reader->import, "this: %.60s", buffer_text(&reader->doubtful));
	}
	reader->state = BETWEEN_SAMPLES;
}

static void note_other_record(struct script_reader *reader, const struct script_heading *heading)
{
	reader->state = IN_OTHER_RECORD;
	struct span rest = span_trim(heading->rest);
	if (span_equals(heading->event, "PERF_RECORD_LOST") && span_starts_with(rest, "lost "))
		reader->lost_samples += strtoull(rest.start + strlen("lost "), NULL, 10);
}

static void begin_sample(struct script_reader *reader, const struct script_heading *heading,
			 bool has_heading)
{
	end_sample(reader, STACK_ROOT);
	if (span_starts_with(heading->event, "PERF_RECORD_")) {
		note_other_record(reader, heading);
		return;
	}
	reader->state = IN_SAMPLE;
	reader->event = find_event(reader, heading);
	reader->thread = find_thread(reader, heading);
	reader->period = heading->has_period ? heading->period : 1;
	reader->has_heading = has_heading;
	if (heading->has_time) {
		reader->first_ns = MIN(reader->first_ns, heading->time_ns);
		reader->last_ns = MAX(reader->last_ns, heading->time_ns);
	}
	struct span frame;
	reader->has_own_frame = has_heading && script_heading_find_frame(heading, &frame) &&
				script_frames_add(reader->frames, frame);
}

static bool add_chain_frame(struct script_reader *reader, struct span text)
{
	if (reader->state == IN_OTHER_RECORD)
		return true;
	if (reader->state == AFTER_DOUBTFUL_LINE) {
		const char *line = buffer_text(&reader->doubtful);
		struct script_heading heading =
			script_heading_parse((struct span){line, line + reader->doubtful.size});
		reader->state = BETWEEN_SAMPLES;
		begin_sample(reader, &heading, true);
	}
	// With only the fields of frames, blank lines are all that is between samples.
	if (!reader->has_heading && (reader->state != IN_SAMPLE || reader->follows_blank)) {
		struct script_frame ignored;
		if (!script_frame_parse(text, &ignored))
			return false;
		begin_sample(reader, &(struct script_heading){0}, false);
	}
	if (reader->state != IN_SAMPLE)
		return false;
	// What looked like a frame in the heading was the address of the data.
	if (reader->has_own_frame)
		script_frames_drop(reader->frames);
	reader->has_own_frame = false;
	return script_frames_add(reader->frames, text);
}

static void read_comment(struct script_reader *reader, const char *text)
{
	static const struct {
		const char *start;
		const char *fact;
	} facts[] = {{"# hostname : ", FACT_HOST}, {"# os release : ", FACT_KERNEL}};
	struct profile *profile = &reader->import->profile;
	for (size_t i = 0; i < ARRAY_LENGTH(facts); i++)
		if (text_starts_with(text, facts[i].start))
			profile_set_text(profile, facts[i].fact, text + strlen(facts[i].start));
	if (!text_starts_with(text, "# cmdline : ") || profile->command.count > 0)
		return;
	const char *marker = strstr(text, " -- ");
	AUTO(memory_release)
	char *words = string_copy(marker ? marker + strlen(" -- ") : text + strlen("# cmdline : "));
	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		if (*word)
			string_list_add(&profile->command, word);
}

static bool is_trailer(struct span text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(trailer_starts); i++)
		if (span_starts_with(text, trailer_starts[i]))
			return true;
	return false;
}

/// Where others have times, a line without one is something else, such as "Warning:".
static bool is_sure(const struct script_heading *heading, bool others_have_times)
{
	bool has_numbers = heading->has_tid || heading->has_period;
	return heading->has_time || span_starts_with(heading->event, "PERF_RECORD_") ||
	       (!others_have_times && span_length(heading->event) > 0 && has_numbers);
}

/// A line that has no time and no event is a heading only in a file whose others have none either.
static bool read_doubtful_line(struct script_reader *reader, struct span line,
			       const struct script_heading *heading)
{
	struct span text = span_trim(line);
	struct script_source source;
	bool has_frames = reader->state == IN_SAMPLE && script_frames_count(reader->frames) > 0;
	if (has_frames && script_source_parse(line, &source)) {
		script_frames_place(reader->frames, &source);
		return true;
	}
	if (reader->state == IN_SAMPLE && is_trailer(text))
		return true;
	// Where only the name of some thread has looked like a number, others have just an event.
	bool may_be_heading = !reader->has_times && span_length(heading->event) > 0;
	if (reader->has_sure_headings && !may_be_heading)
		return line.start[0] == ' ' && !reader->has_own_frame &&
		       add_chain_frame(reader, text);
	end_sample(reader, STACK_ROOT);
	struct span frame;
	if (script_heading_find_frame(heading, &frame)) {
		begin_sample(reader, heading, true);
		return true;
	}
	// A thread's name may be all that there is. Only a frame shows that it is a heading.
	reader->state = AFTER_DOUBTFUL_LINE;
	reader->doubtful.size = 0;
	buffer_append(&reader->doubtful, line.start, span_length(line));
	return true;
}

/// Returns false if it makes no sense.
static bool read_line(struct script_reader *reader, struct span line)
{
	if (line.start[0] == '\t')
		return add_chain_frame(reader, span_trim(line));
	struct script_heading heading = script_heading_parse(line);
	if (line.start[0] == '#' && !(heading.has_time && heading.has_tid)) {
		read_comment(reader, line.start);
		return true;
	}
	// The field `metric` repeats the start of its sample's heading.
	if (reader->state == IN_SAMPLE && span_equals(heading.event, "metric"))
		return true;
	if (!is_sure(&heading, reader->has_times))
		return read_doubtful_line(reader, line, &heading);
	reader->has_sure_headings = true;
	reader->has_times |= heading.has_time;
	begin_sample(reader, &heading, true);
	return true;
}

/// A last line without its line feed is whole if it ends in its module, as a frame does.
static bool may_be_cut(const struct script_reader *reader, const struct input_line *line,
		       struct span text)
{
	return !line->is_ended && text.end[-1] != ')' && script_frames_have_modules(reader->frames);
}

static struct error *read_perf_script(struct import *import)
{
	AUTO(script_reader_release)
	struct script_reader reader = {.import = import,
				       .frames = script_frames_new(import),
				       .tally.import = import,
				       .first_ns = UINT64_MAX};
	bool is_cut = false;
	for (struct input_line line; import_line(import, &line);) {
		struct span whole = {line.text, line.text + line.length};
		struct span text = span_trim(whole);
		bool is_blank = span_length(text) == 0;
		if (line.is_corrupt) {
			import_skip_line(import, &line);
			end_sample(&reader, reader.follows_blank || reader.has_own_frame
						    ? STACK_ROOT
						    : STACK_CUT);
		} else if (!is_blank &&
			   (may_be_cut(&reader, &line, text) || !read_line(&reader, whole))) {
			import_skip_line(import, &line);
			is_cut = !line.is_ended && !reader.follows_blank;
			// The frames that follow a lost heading are not the last sample's.
			if (reader.follows_blank && line.text[0] != '\t')
				end_sample(&reader, STACK_ROOT);
		}
		reader.follows_blank = is_blank;
	}
	is_cut |= input_problem(import->input) && !reader.follows_blank;
	end_sample(&reader, is_cut && !reader.has_own_frame ? STACK_CUT : STACK_ROOT);

	tally_finish(&reader.tally);
	if (!reader.has_callers)
		tally_note_lack_of_callers(&reader.tally);
	if (reader.last_ns > reader.first_ns)
		profile_set_count(&import->profile, FACT_ELAPSED_NS,
				  reader.last_ns - reader.first_ns);
	profile_set_count(&import->profile, FACT_LOST_SAMPLES, reader.lost_samples);
	return NULL;
}

static bool is_like_perf_script(struct span line)
{
	struct script_frame frame;
	struct span text;
	// perf pads an address to 16 columns, after the tab.
	if (line.start[0] == '\t')
		return span_length(line) > 16 && line.start[16] != ' ' &&
		       (span_length(line) == 17 || line.start[17] == ' ') &&
		       script_frame_parse(line, &frame);
	struct script_heading heading = script_heading_parse(line);
	return (heading.has_time && (heading.has_tid || span_length(heading.event) > 0)) ||
	       script_heading_find_frame(&heading, &text) ||
	       (span_length(heading.event) > 0 && heading.has_tid && heading.has_period);
}

/// perf's warnings may have got into the file, ahead of the samples.
static bool recognise(struct cursor head)
{
	struct cursor line;
	for (size_t seen = 0; seen < JUDGED_LINES && head_next_line(&head, &line);) {
		struct span text = {(const char *)line.bytes, (const char *)line.bytes + line.size};
		if (memchr(line.bytes, '\0', line.size))
			return false;
		if (span_starts_with(text, "# captured on") ||
		    span_starts_with(text, "# perf version"))
			return true;
		if (text.start[0] == '#')
			continue;
		if (is_like_perf_script(text))
			return true;
		seen++;
	}
	return false;
}

const struct import_format perf_script_format = {
	"perf-script", "`perf script` text", KIND_RECORD, recognise, read_perf_script,
};
