#include "formats/trace_events/chrome_reader.h"

#include "base/text.h"
#include "formats/trace_events/tracks.h"

#define UNNAMED "[unnamed]"
/// Added to every time, so that none is negative.
#define TIME_BIAS_NS (UINT64_C(1) << 62)

enum {
	MAX_SPAN_EVENTS = 1 << 28,
	/// Nearly every event is shorter, and so is at hand in one piece.
	USUAL_EVENT_BYTES = 4096,
};

/// The kinds of event that have no place in a tree of calls, by their phases.
static const struct {
	const char *phases;
	const char *noun;
} other_kinds[] = {
	{"benSTpF", "asynchronous"},
	{"iIR", "instant"},
	{"C", "counter"},
	{"stf", "flow"},
	{"P", "sample"},
	{NULL, "other"},
};

struct event_fields {
	struct token phase;
	struct token name;
	struct token pid;
	struct token tid;
	struct token time;
	struct token duration;
	struct token thread_duration;
	struct token arguments;
};

struct chrome_reader {
	struct import *import;
	struct tracks *tracks;
	struct module_id module;
	struct buffer text;
	uint64_t span_events;
	uint64_t others[ARRAY_LENGTH(other_kinds)];
	uint64_t by_thread_clock;
	uint64_t without_duration;
	bool has_llvm_totals;
};

static struct scanner scanner_over(struct cursor bytes)
{
	const char *start = (const char *)bytes.bytes;
	return (struct scanner){start, start + bytes.size};
}

static void take_scanned(struct input *input, struct cursor bytes, struct scanner in)
{
	input_take(input, in.next - (const char *)bytes.bytes);
}

/// Passes white space. Returns the next byte without taking it, or 0 at the end.
static char peek_next(struct input *input)
{
	for (struct cursor bytes; (bytes = input_peek(input, 1)).size > 0;) {
		struct scanner in = scanner_over(bytes);
		char next = scanner_peek(&in);
		take_scanned(input, bytes, in);
		if (next)
			return next;
	}
	return 0;
}

static bool accept_next(struct input *input, char wanted)
{
	bool is_there = peek_next(input) == wanted;
	input_take(input, is_there);
	return is_there;
}

static inline struct token *field_of(struct event_fields *fields, struct token key)
{
#define KEY_IS(text) (key.length == strlen(text) && memcmp(key.start, text, strlen(text)) == 0)
	return KEY_IS("ph")	? &fields->phase
	       : KEY_IS("ts")	? &fields->time
	       : KEY_IS("pid")	? &fields->pid
	       : KEY_IS("tid")	? &fields->tid
	       : KEY_IS("dur")	? &fields->duration
	       : KEY_IS("name") ? &fields->name
	       : KEY_IS("args") ? &fields->arguments
	       : KEY_IS("tdur") ? &fields->thread_duration
				: NULL;
#undef KEY_IS
}

static bool scan_object(struct scanner *in, struct event_fields *out)
{
	*out = (struct event_fields){0};
	if (!scanner_accept(in, '{'))
		return false;
	while (!scanner_accept(in, '}')) {
		struct token key;
		struct token value;
		if (!scanner_take_key(in, &key) || !scanner_take_value(in, &value))
			return false;
		struct token *field = field_of(out, key);
		if (field)
			*field = value;
		if (!scanner_accept(in, ','))
			return scanner_accept(in, '}');
	}
	return true;
}

static const char *text_of(struct chrome_reader *reader, struct token token)
{
	reader->text.size = 0;
	token_append_text(token, &reader->text);
	return buffer_text(&reader->text);
}

static uint32_t function_of(struct chrome_reader *reader, struct token name)
{
	if (name.has_escapes) {
		name.start = text_of(reader, name);
		name.length = reader->text.size;
	}
	if (name.length == 0)
		name = (struct token){UNNAMED, .length = strlen(UNNAMED)};
	return import_function(reader->import, reader->module, name.start, name.length).index;
}

static void add_metadata(struct chrome_reader *reader, const struct event_fields *fields)
{
	if (fields->arguments.length == 0)
		return;
	struct scanner in = {fields->arguments.start,
			     fields->arguments.start + fields->arguments.length};
	struct event_fields arguments;
	if (!scan_object(&in, &arguments) || arguments.name.length == 0)
		return;
	const char *name = text_of(reader, arguments.name);
	if (token_equals(fields->name, "thread_name"))
		tracks_name_thread(reader->tracks, fields->pid, fields->tid, name);
	else if (token_equals(fields->name, "process_name"))
		tracks_name_process(reader->tracks, fields->pid, name);
}

static bool token_has(struct token token, const char *text)
{
	return token.length > 0 && memmem(token.start, token.length, text, strlen(text));
}

/// clang, lld and LLVM's other tools end their traces with a sum for each name, set at time 0.
static bool is_llvm_total(const struct event_fields *fields)
{
	return token_has(fields->name, "Total ") && token_has(fields->arguments, "\"avg ms\"");
}

static bool add_span(struct chrome_reader *reader, const struct event_fields *fields,
		     uint64_t start_ns)
{
	int64_t duration_ns = 0;
	if (fields->duration.length > 0) {
		if (!token_to_ns(fields->duration, &duration_ns))
			return false;
	} else if (fields->thread_duration.length > 0) {
		if (!token_to_ns(fields->thread_duration, &duration_ns))
			return false;
		reader->by_thread_clock++;
	} else {
		reader->without_duration++;
	}
	if (duration_ns < 0)
		return false;
	reader->has_llvm_totals |= start_ns == TIME_BIAS_NS && is_llvm_total(fields);
	struct track_events *track = tracks_find(reader->tracks, fields->pid, fields->tid);
	VEC_PUSH(&track->spans, (struct trace_span){start_ns, start_ns + duration_ns,
						    .function = function_of(reader, fields->name)});
	return true;
}

static void count_other(struct chrome_reader *reader, char phase)
{
	size_t kind = 0;
	while (other_kinds[kind].phases && !(phase && strchr(other_kinds[kind].phases, phase)))
		kind++;
	reader->others[kind]++;
}

/// Returns false if it lacks what it needs.
static bool add_event(struct chrome_reader *reader, const struct event_fields *fields)
{
	// Some writers end their array with {}, to be rid of the last comma.
	if (fields->phase.length != 1)
		return fields->phase.length + fields->name.length + fields->time.length == 0;
	char phase = fields->phase.start[0];
	if (phase != 'X' && phase != 'B' && phase != 'E') {
		if (phase == 'M')
			add_metadata(reader, fields);
		else
			count_other(reader, phase);
		return true;
	}
	int64_t signed_ns;
	if (!token_to_ns(fields->time, &signed_ns))
		return false;
	uint64_t time_ns = TIME_BIAS_NS + signed_ns;
	if (++reader->span_events > MAX_SPAN_EVENTS)
		import_refuse(reader->import, "it has more than %s events",
			      text_count(MAX_SPAN_EVENTS).text);
	if (phase == 'X')
		return add_span(reader, fields, time_ns);
	bool is_nameless_end = phase == 'E' && fields->name.length == 0;
	struct trace_mark mark = {time_ns,
				  is_nameless_end ? NO_INDEX : function_of(reader, fields->name),
				  phase == 'E'};
	struct track_events *track = tracks_find(reader->tracks, fields->pid, fields->tid);
	VEC_PUSH(&track->marks, mark);
	return true;
}

/// Where events have a line each, one that is broken need not cost the rest.
static bool skip_to_next_line_of_event(struct input *input)
{
	for (struct cursor bytes; (bytes = input_peek(input, 2)).size >= 2;) {
		const uint8_t *found = memmem(bytes.bytes, bytes.size, "\n{", 2);
		input_take(input, found ? (size_t)(found + 1 - bytes.bytes) : bytes.size - 1);
		if (found)
			return true;
	}
	return false;
}

static void read_event(struct chrome_reader *reader)
{
	struct import *import = reader->import;
	uint64_t offset = input_offset(import->input);
	for (size_t wanted = USUAL_EVENT_BYTES;;) {
		struct cursor bytes = input_peek(import->input, wanted);
		struct scanner in = scanner_over(bytes);
		struct event_fields fields;
		if (scan_object(&in, &fields)) {
			if (memchr(bytes.bytes, '\0', in.next - (const char *)bytes.bytes))
				import_skip_record(import,
						   "the event at byte %s, which has zero bytes",
						   text_count(offset).text);
			else if (!add_event(reader, &fields))
				import_skip_record(
					import,
					"the event at byte %s, which has no valid phase, "
					"time or duration",
					text_count(offset).text);
			take_scanned(import->input, bytes, in);
			return;
		}
		if (in.next < in.end)
			break;
		if (bytes.size >= MAX_PEEK_BYTES) {
			import_stop(import, "the event at byte %s is over the limit of %d MiB",
				    text_count(offset).text, MAX_PEEK_BYTES >> 20);
			return;
		}
		if (bytes.size < wanted) {
			import_stop(import, "the event at byte %s is incomplete",
				    text_count(offset).text);
			return;
		}
		wanted = 2 * bytes.size;
	}
	if (skip_to_next_line_of_event(import->input))
		import_skip_record(import, "the event at byte %s, which is not JSON",
				   text_count(offset).text);
	else
		import_stop(import, "the event at byte %s is not JSON", text_count(offset).text);
}

/// Returns false if the array is not closed.
static bool read_events(struct chrome_reader *reader)
{
	struct input *input = reader->import->input;
	while (import_goes_on(reader->import)) {
		char next = peek_next(input);
		if (next == 0 || next == ']' || next == ',')
			input_take(input, 1);
		if (next == 0 || next == ']')
			return next == ']';
		if (next != ',')
			read_event(reader);
	}
	return false;
}

static bool skip_value(struct input *input)
{
	char first = peek_next(input);
	bool is_word = first != '"' && first != '{' && first != '[';
	struct skipper skipper = {0};
	for (struct cursor bytes; (bytes = input_peek(input, USUAL_EVENT_BYTES)).size > 0;) {
		struct scanner in = scanner_over(bytes);
		struct token word;
		bool has_ended =
			is_word ? scanner_take_value(&in, &word) : skipper_run(&skipper, &in);
		take_scanned(input, bytes, in);
		if (has_ended || is_word)
			return has_ended;
	}
	return false;
}

/// The key is valid until the input is next looked at.
static bool take_key(struct input *input, struct token *out)
{
	peek_next(input);
	struct cursor bytes = input_peek(input, USUAL_EVENT_BYTES);
	struct scanner in = scanner_over(bytes);
	if (!scanner_take_key(&in, out))
		return false;
	take_scanned(input, bytes, in);
	return true;
}

/// Passes over the value of a key other than that of the events.
static bool skip_member(struct chrome_reader *reader, struct token key)
{
	struct input *input = reader->import->input;
	if (!token_equals(key, "samples") || !accept_next(input, '['))
		return skip_value(input);
	for (; peek_next(input) == '{' && skip_value(input); accept_next(input, ','))
		count_other(reader, 'P');
	return accept_next(input, ']');
}

/// Takes an object up to the start of its events.
static bool find_events(struct chrome_reader *reader)
{
	struct input *input = reader->import->input;
	for (struct token key; take_key(input, &key);) {
		if (token_equals(key, "traceEvents"))
			return accept_next(input, '[');
		if (!skip_member(reader, key) || !accept_next(input, ','))
			break;
	}
	return false;
}

static void stop_here(struct import *import, const char *problem)
{
	import_stop(import, "%s at byte %s", problem, text_count(input_offset(import->input)).text);
}

/// The format lets a bare array stay open, so that a program can be killed while it writes one.
static void read_bare_arrays(struct chrome_reader *reader)
{
	struct input *input = reader->import->input;
	while (accept_next(input, '['))
		if (!read_events(reader))
			return;
	if (peek_next(input))
		stop_here(reader->import, "the array of events is followed by something else");
}

/// Takes what follows the events of an object.
static bool finish_object(struct chrome_reader *reader)
{
	struct input *input = reader->import->input;
	for (struct token key; accept_next(input, ',') && take_key(input, &key);)
		if (!skip_member(reader, key))
			return false;
	return accept_next(input, '}');
}

/// Several objects are what `cat` makes of the traces of a build.
static void read_objects(struct chrome_reader *reader)
{
	struct import *import = reader->import;
	do {
		if (!read_events(reader))
			stop_here(import, "the array of events is cut off");
		else if (!finish_object(reader))
			stop_here(import, "the JSON is cut off or broken, after the events,");
		if (!import_goes_on(import) || !peek_next(import->input))
			return;
	} while (accept_next(import->input, '{') && find_events(reader));
	stop_here(import, "the trace is followed by something else");
}

/// "12 asynchronous, 3 flow", or "". The caller frees it.
static char *list_others(const struct chrome_reader *reader)
{
	AUTO(buffer_release) struct buffer list = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(other_kinds); i++)
		if (reader->others[i] > 0)
			buffer_printf(&list, "%s%s %s", list.size ? ", " : "",
				      text_count(reader->others[i]).text, other_kinds[i].noun);
	return string_copy(buffer_text(&list));
}

static struct error *finish(struct chrome_reader *reader)
{
	struct import *import = reader->import;
	AUTO(memory_release) char *others = list_others(reader);
	if (!tracks_settle(reader->tracks) && *others && import_goes_on(import))
		return error_hint(error_new("it has no spans on threads, but only events of other "
					    "kinds: %s",
					    others),
				  "hotseat reads the phases X, B and E; Perfetto shows the rest");
	if (*others)
		import_note(import, "events that are no spans on a thread are left out: %s",
			    others);
	if (reader->by_thread_clock > 0)
		import_note(import, "'tdur' stands in for a missing 'dur' in %s span%s",
			    text_count(reader->by_thread_clock).text,
			    text_plural(reader->by_thread_clock));
	if (reader->without_duration > 0)
		profile_add_warning(&import->profile, "no duration, and so no time, in %s span%s",
				    text_count(reader->without_duration).text,
				    text_plural(reader->without_duration));
	if (reader->has_llvm_totals) {
		profile_set_count(&import->profile, FACT_COUNTS_TIME_TWICE, 1);
		profile_add_warning(&import->profile,
				    "LLVM's 'Total ...' spans are its own sums on made-up threads, "
				    "so the whole counts time several times; --threads shows the "
				    "tool's threads by themselves");
	}
	return NULL;
}

static void chrome_reader_release(struct chrome_reader *reader)
{
	buffer_release(&reader->text);
}

static struct error *read_chrome(struct import *import)
{
	AUTO(chrome_reader_release)
	struct chrome_reader reader = {import, tracks_new(import),
				       .module = import_module(import, NULL, "")};
	import_metric(import, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	if (!accept_next(import->input, '{'))
		read_bare_arrays(&reader);
	else if (find_events(&reader))
		read_objects(&reader);
	else
		return error_hint(error_new("it is JSON, but has no array 'traceEvents' up to byte "
					    "%s, as a Chrome trace does",
					    text_count(input_offset(import->input)).text),
				  "docs/import.md lists the formats that can be read; V8's "
				  "*.cpuprofile and hotseat's own JSON reports are not among them");
	return finish(&reader);
}

static bool recognise(struct cursor head)
{
	struct scanner in = scanner_over(head);
	struct token key;
	bool is_array = scanner_accept(&in, '[');
	if (is_array && scanner_accept(&in, ']'))
		return scanner_peek(&in) == 0;
	return scanner_accept(&in, '{') &&
	       ((is_array && scanner_accept(&in, '}')) || scanner_take_key(&in, &key));
}

const struct import_format chrome_format = {
	"chrome", "Chrome trace", KIND_TRACE, recognise, read_chrome,
};
