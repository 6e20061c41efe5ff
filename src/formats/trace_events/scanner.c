#include "formats/trace_events/scanner.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
	REPLACEMENT_CHARACTER = 0xfffd,
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATE_COUNT = 0x400,
	MAX_NUMBER_BYTES = 64,
	NS_PER_US = 1000,
	/// With three decimals, these cannot overflow.
	SAFE_DIGITS = 16,
};

/// Two of them can be added, or subtracted.
#define MAX_MAGNITUDE_NS (INT64_MAX / 2)

static bool take_string(struct scanner *in, struct token *out)
{
	*out = (struct token){.start = in->next + 1};
	const char *c = out->start;
	for (; c < in->end && *c != '"'; c++) {
		if (*c == '\\' && c + 1 < in->end) {
			out->has_escapes = true;
			c++;
		}
	}
	out->length = c - out->start;
	in->next = c + (c < in->end);
	return c < in->end;
}

bool skipper_run(struct skipper *skipper, struct scanner *in)
{
	struct skipper state = *skipper;
	const char *next = in->next;
	bool has_ended = false;
	while (next < in->end && !has_ended) {
		char c = *next++;
		if (state.in_string) {
			state.in_string = state.is_escaped || c != '"';
			state.is_escaped = !state.is_escaped && c == '\\';
		} else if (c == '"') {
			state.in_string = true;
		} else if (c == '{' || c == '[') {
			state.depth++;
		} else if (c == '}' || c == ']') {
			state.depth--;
		}
		has_ended = state.depth == 0 && !state.in_string;
	}
	*skipper = state;
	in->next = next;
	return has_ended;
}

static inline bool is_word_character(char c)
{
	return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' ||
	       ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

bool scanner_take_value(struct scanner *in, struct token *out)
{
	char first = scanner_peek(in);
	if (first == '"')
		return take_string(in, out);
	*out = (struct token){.start = in->next};
	if (first == '{' || first == '[') {
		if (!skipper_run(&(struct skipper){0}, in))
			return false;
	} else {
		const char *c = in->next;
		while (c < in->end && is_word_character(*c))
			c++;
		in->next = c;
		if (c == in->end)
			return false;
	}
	out->length = in->next - out->start;
	return out->length > 0;
}

bool scanner_take_key(struct scanner *in, struct token *out)
{
	return scanner_peek(in) == '"' && take_string(in, out) && scanner_accept(in, ':');
}

bool token_equals(struct token token, const char *text)
{
	return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

/// Takes "\uXXXX".
static bool take_code_unit(struct scanner *in, uint32_t *out)
{
	const ptrdiff_t length = strlen("\\uXXXX");
	if (in->end - in->next < length || in->next[0] != '\\' || in->next[1] != 'u')
		return false;
	char digits[] = {in->next[2], in->next[3], in->next[4], in->next[5], '\0'};
	if (strspn(digits, "0123456789abcdefABCDEF") != strlen("XXXX"))
		return false;
	*out = (uint32_t)strtoul(digits, NULL, 16);
	in->next += length;
	return true;
}

static uint32_t join_surrogates(struct scanner *in, uint32_t first)
{
	if (first - HIGH_SURROGATES >= 2 * SURROGATE_COUNT)
		return first ? first : REPLACEMENT_CHARACTER;
	struct scanner rest = *in;
	uint32_t second;
	if (first >= LOW_SURROGATES || !take_code_unit(&rest, &second) ||
	    second - LOW_SURROGATES >= SURROGATE_COUNT)
		return REPLACEMENT_CHARACTER;
	*in = rest;
	return 0x10000 + (first - HIGH_SURROGATES) * SURROGATE_COUNT + second - LOW_SURROGATES;
}

static void append_utf8(struct buffer *out, uint32_t character)
{
	static const uint8_t first_marks[] = {0, 0xc0, 0xe0, 0xf0};
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	buffer_u8(out, first_marks[more] | character >> 6 * more);
	while (more-- > 0)
		buffer_u8(out, 0x80 | (character >> 6 * more & 0x3f));
}

void token_append_text(struct token token, struct buffer *out)
{
	static const char escapes[] = "\"\\/bfnrt";
	static const char meanings[] = "\"\\/\b\f\n\r\t";
	struct scanner in = {token.start, token.start + token.length};
	while (in.next < in.end) {
		uint32_t unit;
		const char *escape = *in.next == '\\' && in.next + 1 < in.end && in.next[1]
					     ? strchr(escapes, in.next[1])
					     : NULL;
		if (escape) {
			buffer_u8(out, meanings[escape - escapes]);
			in.next += 2;
		} else if (take_code_unit(&in, &unit)) {
			append_utf8(out, join_surrogates(&in, unit));
		} else if (*in.next++) {
			buffer_u8(out, in.next[-1]);
		} else {
			append_utf8(out, REPLACEMENT_CHARACTER);
		}
	}
}

/// With a sign or an exponent. A long double has all the 64 bits that the result needs.
static bool any_number_to_ns(struct token token, int64_t *out)
{
	char text[MAX_NUMBER_BYTES] = {0};
	if (token.length == 0 || token.length >= sizeof(text))
		return false;
	memcpy(text, token.start, token.length);
	char *end;
	long double time_ns = strtold(text, &end) * NS_PER_US;
	if (end != text + token.length || !(fabsl(time_ns) <= MAX_MAGNITUDE_NS))
		return false;
	*out = llroundl(time_ns);
	return true;
}

bool token_to_ns(struct token token, int64_t *out)
{
	uint64_t time_ns = 0;
	size_t i = 0;
	for (; i < token.length && i < SAFE_DIGITS && isdigit((uint8_t)token.start[i]); i++)
		time_ns = 10 * time_ns + (token.start[i] - '0');
	time_ns *= NS_PER_US;
	if (i > 0 && i < token.length && token.start[i] == '.') {
		static const uint8_t places[] = {100, 10, 1};
		i++;
		for (size_t place = 0; i < token.length && isdigit((uint8_t)token.start[i]);
		     place++) {
			int digit = token.start[i++] - '0';
			if (place < ARRAY_LENGTH(places))
				time_ns += (uint64_t)digit * places[place];
			time_ns += place == ARRAY_LENGTH(places) && digit >= 5;
		}
	}
	if (i == 0 || i < token.length || time_ns > MAX_MAGNITUDE_NS)
		return any_number_to_ns(token, out);
	*out = (int64_t)time_ns;
	return true;
}
