/// Text for people: other people's strings made harmless, and numbers made readable.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/// `pattern` is a shell's, with the extended forms such as @(a|b).
bool text_matches(const char *pattern, const char *text);
/// Moves *text past `prefix`, or returns false if it does not start so.
bool text_skip(const char **text, const char *prefix);
/// Cuts the white space off the end in place, and returns where that at the start ends.
char *text_trim(char *text);

/// These take an array of strings, not a pointer to one.
#define TEXT_IS_ONE_OF(text, words) text_is_one_of(text, words, ARRAY_LENGTH(words))
#define TEXT_STARTS_WITH_ANY(text, prefixes) \
	text_starts_with_any(text, prefixes, ARRAY_LENGTH(prefixes))
bool text_is_one_of(const char *text, const char *const *words, size_t count);
bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count);

/// The length of the valid UTF-8 character at the start of `text`, or 0 if there is none.
size_t utf8_character_length(const char *text);
/// A byte that is part of no valid character counts as one.
size_t utf8_character_count(const char *text);

/// Appends `text` with control characters and invalid UTF-8 spelled as \xNN, so that it cannot
/// act on a terminal.
void text_append_printable(struct buffer *out, const char *text);

/// The text as one word for a shell, in quotes if it needs them. The caller frees it.
char *text_shell_word(const char *text);

struct margins {
	/// The columns that the current line has already.
	size_t used;
	/// Of later lines.
	size_t indent;
	size_t width;
};

/// Appends `text` and a newline, broken at spaces. A longer word gets a line of its own.
void text_append_wrapped(struct buffer *out, const char *text, struct margins margins);

/// A short string returned by value: `printf("%s", text_duration(ns).text)`.
struct short_text {
	char text[32];
};

/// "1,234,567".
struct short_text text_count(uint64_t count);
/// Three significant digits in a fitting unit: "1.23 ms".
struct short_text text_duration(double duration_ns);
/// Three significant digits in a fitting unit: "4.50 MB".
struct short_text text_size(double size_bytes);
/// "" for one, "s" otherwise.
const char *text_plural(uint64_t count);

/// Parses a whole string as a time: "1.5" and "1.5s" are seconds, and "us", "ms", "m" and "h" work
/// too.
MUST_CHECK bool text_parse_duration(const char *text, uint64_t *out_ns);
/// Parses a whole string as a decimal number of at most `limit`.
MUST_CHECK bool text_parse_count(const char *text, uint64_t limit, uint64_t *out);
/// Parses a whole string as bytes: "512", or "64K" and "1.5M" in powers of two, in either case.
MUST_CHECK bool text_parse_size(const char *text, uint64_t *out_bytes);
/// Parses a whole string such as "0%", "2.5%" or "150%".
MUST_CHECK bool text_parse_percent(const char *text, double *out);
