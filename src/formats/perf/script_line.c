#include "formats/perf/script_line.h"

#include <string.h>

#include "base/clock.h"

#define INLINED "(inlined)"

enum {
	/// What perf pads these fields to.
	PERIOD_WIDTH = 10,
	ADDRESS_WIDTH = 16,
	THREAD_NAME_WIDTH = 16,
	/// A thread's name has 15 characters, and up to six fields follow it before the event.
	MAX_LEADING_WORDS = 18,
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_hex_digit(char c)
{
	return is_digit(c) || (c >= 'a' && c <= 'f');
}

static inline bool is_space(char c)
{
	return c == ' ' || c == '\t';
}

bool span_equals(struct span span, const char *text)
{
	return span_length(span) == strlen(text) && span_starts_with(span, text);
}

bool span_starts_with(struct span span, const char *prefix)
{
	size_t length = strlen(prefix);
	return length == 0 || (span_length(span) >= length && span.start[0] == prefix[0] &&
			       memcmp(span.start, prefix, length) == 0);
}

struct span span_trim(struct span span)
{
	while (span.start < span.end && is_space(*span.start))
		span.start++;
	while (span.start < span.end && is_space(span.end[-1]))
		span.end--;
	return span;
}

static inline bool span_is_all(struct span span, bool (*fits)(char))
{
	for (const char *c = span.start; c < span.end; c++)
		if (!fits(*c))
			return false;
	return span.start < span.end;
}

static uint64_t decimal_of(struct span span)
{
	uint64_t value = 0;
	for (const char *c = span.start; c < span.end; c++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *c - '0', &value))
			return UINT64_MAX;
	return value;
}

struct word {
	struct span text;
	/// With the spaces before it.
	size_t width;
};

/// The word is empty at the end.
static inline struct word take_word(struct span *rest)
{
	const char *start = rest->start;
	while (start < rest->end && is_space(*start))
		start++;
	const char *end = start;
	while (end < rest->end && !is_space(*end))
		end++;
	struct word word = {{start, end}, end - rest->start};
	rest->start = end;
	return word;
}

/// "1234.567890:".
static bool parse_time(struct span word, uint64_t *out_ns)
{
	const char *point = word.end[-1] == ':' ? memchr(word.start, '.', span_length(word)) : NULL;
	if (!point)
		return false;
	struct span seconds = {word.start, point};
	struct span fraction = {point + 1, word.end - 1};
	if (!span_is_all(seconds, is_digit) || !span_is_all(fraction, is_digit))
		return false;
	*out_ns = decimal_of(seconds) * NS_PER_S;
	uint64_t unit_ns = NS_PER_S;
	for (const char *c = fraction.start; c < fraction.end; c++)
		*out_ns += (unit_ns /= 10) * (*c - '0');
	return true;
}

static bool parse_id(struct span word, uint32_t *out)
{
	*out = span_equals(word, "-1") ? UINT32_MAX : (uint32_t)decimal_of(word);
	return span_is_all(word, is_digit) || span_equals(word, "-1");
}

/// "TID" or "PID/TID".
static bool parse_ids(struct span word, struct script_heading *out)
{
	const char *slash = memchr(word.start, '/', span_length(word));
	uint32_t pid;
	uint32_t tid;
	if (!parse_id((struct span){word.start, slash ? slash : word.end}, &pid) ||
	    !parse_id((struct span){slash ? slash + 1 : word.start, word.end}, &tid))
		return false;
	out->pid = pid;
	out->tid = tid;
	out->has_tid = true;
	return true;
}

static bool is_ids(struct span word)
{
	struct script_heading ignored;
	return parse_ids(word, &ignored);
}

/// "[003]", or "[-01]" if it is not known.
static bool is_cpu(struct span word)
{
	if (span_length(word) < strlen("[000]") || word.start[0] != '[' || word.end[-1] != ']')
		return false;
	return span_is_all((struct span){word.start + 1 + (word.start[1] == '-'), word.end - 1},
			   is_digit);
}

static bool is_mode_letter(char c)
{
	return c && strchr("KUHGgMESp", c);
}

static bool is_date_character(char c)
{
	return is_digit(c) || c == '-' || c == ':' || c == '.';
}

/// Either word of "2026-01-31 12:00:00.123456".
static bool is_time_of_day(struct span word)
{
	return span_length(word) >= strlen("2026-01-31") && span_is_all(word, is_date_character) &&
	       (word.start[4] == '-' || word.start[2] == ':');
}

static bool is_event(struct span word)
{
	return (span_length(word) > 1 && word.end[-1] == ':') ||
	       span_starts_with(word, "PERF_RECORD_");
}

static bool is_address(struct word word)
{
	return word.width > ADDRESS_WIDTH && span_is_all(word.text, is_hex_digit);
}

/// Takes the fields off the end of the first `count` words. What is left is the thread's name.
static void take_thread(const struct word *words, size_t count, struct script_heading *out)
{
	while (count > 0 && is_time_of_day(words[count - 1].text))
		count--;
	if (count > 1 && span_is_all(words[count - 1].text, is_mode_letter) &&
	    (is_cpu(words[count - 2].text) || is_ids(words[count - 2].text)))
		count--;
	if (count > 0 && is_cpu(words[count - 1].text))
		count--;
	if (count > 0 && parse_ids(words[count - 1].text, out))
		count--;
	if (count > 0)
		out->thread_name = (struct span){words[0].text.start, words[count - 1].text.end};
}

static void set_event(struct span word, struct script_heading *out)
{
	out->event = (struct span){word.start, word.end - (word.end[-1] == ':')};
}

static void set_period(struct span word, struct script_heading *out)
{
	out->has_period = true;
	out->period = decimal_of(word);
}

static void take_after_time(struct script_heading *out)
{
	struct span rest = out->rest;
	struct word word = take_word(&rest);
	if (span_is_all(word.text, is_digit)) {
		struct span after_number = rest;
		struct word next = take_word(&rest);
		if (is_address(word) && !is_event(next.text))
			return;
		set_period(word.text, out);
		out->rest = after_number;
		word = next;
	}
	if (is_event(word.text)) {
		set_event(word.text, out);
		out->rest = rest;
	}
}

/// The name of a thread may end in a colon too, but comes before the numbers.
static size_t find_event(const struct word *words, size_t count)
{
	size_t found = count;
	for (size_t i = 0; i < count; i++) {
		if (!is_event(words[i].text))
			continue;
		if (i > 0 && (is_ids(words[i - 1].text) || is_cpu(words[i - 1].text)))
			return i;
		bool is_in_name = words[i].text.end - words[0].text.start < THREAD_NAME_WIDTH &&
				  i + 1 < count;
		if (found == count && !is_in_name)
			found = i;
	}
	return found;
}

static void take_without_time(const struct word *words, size_t count, struct span line,
			      struct script_heading *out)
{
	size_t event = find_event(words, count);
	if (event < count)
		set_event(words[event].text, out);
	size_t used = event < count ? event + 1 : count;
	out->rest = (struct span){used > 0 ? words[used - 1].text.end : line.start, line.end};
	count = event;
	if (count > 0 && span_is_all(words[count - 1].text, is_digit) &&
	    (words[count - 1].width >= PERIOD_WIDTH ||
	     (count > 1 && is_cpu(words[count - 2].text))))
		set_period(words[--count].text, out);
	take_thread(words, count, out);
}

struct script_heading script_heading_parse(struct span line)
{
	struct script_heading heading = {.rest = line};
	struct word words[MAX_LEADING_WORDS];
	size_t count = 0;
	for (; count < MAX_LEADING_WORDS; count++) {
		words[count] = take_word(&heading.rest);
		if (span_length(words[count].text) == 0 || is_address(words[count]))
			break;
		if (parse_time(words[count].text, &heading.time_ns)) {
			heading.has_time = true;
			take_thread(words, count, &heading);
			take_after_time(&heading);
			return heading;
		}
	}
	take_without_time(words, count, line, &heading);
	return heading;
}

/// Other numbers are as wide as the address: those of the data and the weight before it, and the
/// physical one after the module. A branch has its target after "=>".
bool script_heading_find_frame(const struct script_heading *heading, struct span *out)
{
	const char *last = NULL;
	const char *last_with_name = NULL;
	struct span rest = heading->rest;
	struct word first = take_word(&rest);
	struct word word = first;
	for (bool follows_address = false;
	     span_length(word.text) > 0 && !span_equals(word.text, "=>"); word = take_word(&rest)) {
		if (follows_address && !is_address(word))
			last_with_name = last;
		follows_address = is_address(word);
		if (follows_address)
			last = word.text.start;
	}
	*out = span_trim((struct span){first.text.start, word.text.start});
	if (last)
		out->start = last_with_name ? last_with_name : last;
	// Text that has been through an editor may have lost its padding.
	return last || (span_is_all(first.text, is_hex_digit) && out->end[-1] == ')');
}

/// Where the bracket at `open` is closed, or else the last closing one, or NULL.
static const char *find_closing(const char *open, const char *end)
{
	size_t depth = 0;
	for (const char *c = open; c < end; c++) {
		depth += *c == '(';
		if (*c == ')' && --depth == 0)
			return c;
	}
	return memrchr(open, ')', end - open);
}

static bool is_file_name_character(char c)
{
	return c && !strchr(" ()<>*&,:", c);
}

/// Symbols have brackets too, and other fields may follow the module.
static const char *find_module(struct span text)
{
	const char *plain = NULL;
	for (const char *open = text.end; (open = memrchr(text.start, '(', open - text.start));) {
		if (open > text.start && !is_space(open[-1]))
			continue;
		struct span tail = {open, text.end};
		if (span_starts_with(tail, "(/") || span_starts_with(tail, "([") ||
		    span_starts_with(tail, "(./") || span_starts_with(tail, INLINED))
			return open;
		if (text.end[-1] == ')' &&
		    span_is_all((struct span){open + 1, text.end - 1}, is_file_name_character))
			plain = open;
	}
	return plain;
}

/// "+0x1c" ends a symbol, and with the field `dsoff` a module.
static struct span without_offset(struct span text)
{
	const char *plus = memrchr(text.start, '+', span_length(text));
	if (!plus || !span_starts_with((struct span){plus, text.end}, "+0x"))
		return text;
	struct span rest = {plus + strlen("+0x"), text.end};
	return span_is_all(take_word(&rest).text, is_hex_digit) ? (struct span){text.start, plus}
								: text;
}

bool script_frame_parse(struct span text, struct script_frame *out)
{
	struct span address = take_word(&text).text;
	if (!span_is_all(address, is_hex_digit) || span_length(address) > ADDRESS_WIDTH)
		return false;
	*out = (struct script_frame){0};
	for (const char *c = address.start; c < address.end; c++)
		out->address = out->address << 4 | (is_digit(*c) ? *c - '0' : *c - 'a' + 10);

	text = span_trim(text);
	const char *open = find_module(text);
	const char *close = open ? find_closing(open, text.end) : NULL;
	out->symbol = without_offset(span_trim((struct span){text.start, open ? open : text.end}));
	out->is_inlined = close && span_equals((struct span){open, close + 1}, INLINED);
	if (close && !out->is_inlined)
		out->module = without_offset((struct span){open + 1, close});
	return true;
}

bool script_source_parse(struct span line, struct script_source *out)
{
	if (!span_starts_with(line, "  ") || span_starts_with(line, "   "))
		return false;
	struct span text = span_trim(line);
	*out = (struct script_source){0};
	if (span_length(text) > strlen(INLINED) &&
	    span_equals((struct span){text.end - strlen(INLINED), text.end}, INLINED)) {
		out->is_inlined = true;
		text = span_trim((struct span){text.start, text.end - strlen(INLINED)});
	}
	if (span_length(text) == 0)
		return false;
	const char *colon = memrchr(text.start, ':', span_length(text));
	struct span number = {colon ? colon + 1 : text.end, text.end};
	// Without a line it prints "MODULE[ADDRESS]", or "SYMBOL+OFFSET".
	if (!span_is_all(number, is_digit))
		return !memchr(text.start, ' ', span_length(text)) &&
		       (text.end[-1] == ']' || memchr(text.start, '+', span_length(text)));
	out->line = (uint32_t)decimal_of(number);
	if (out->line > 0 && !span_starts_with(text, "??"))
		out->file = (struct span){text.start, colon};
	return true;
}
