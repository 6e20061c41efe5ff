#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

bool text_skip(const char **text, const char *prefix)
{
	if (!text_starts_with(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

bool text_is_one_of(const char *text, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(text, words[i]) == 0)
			return true;
	return false;
}

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(text, prefixes[i]))
			return true;
	return false;
}

size_t utf8_character_length(const char *text)
{
	static const uint32_t least_code_point[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] < 0x80)
		return bytes[0] ? 1 : 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t code_point = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code_point = code_point << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
	bool in_range = code_point >= least_code_point[length] && code_point <= 0x10ffff;
	return in_range && !surrogate ? length : 0;
}

size_t utf8_character_count(const char *text)
{
	size_t count = 0;
	for (; *text; text += utf8_character_length(text) ?: 1)
		count++;
	return count;
}

/// True for the C0 and C1 control characters and for DEL.
static bool is_control(const char *character)
{
	const uint8_t *bytes = (const uint8_t *)character;
	return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

/// True for U+202A to U+202E and U+2066 to U+2069, which turn round the rest of a line.
static bool sets_direction(const char *character)
{
	const uint8_t *bytes = (const uint8_t *)character;
	return bytes[0] == 0xe2 && ((bytes[1] == 0x80 && bytes[2] >= 0xaa && bytes[2] <= 0xae) ||
				    (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

void text_append_printable(struct buffer *out, const char *text)
{
	while (*text) {
		size_t length = utf8_character_length(text);
		if (length == 0 || is_control(text) || sets_direction(text)) {
			buffer_printf(out, "\\x%02x", (uint8_t)*text);
			text++;
		} else {
			buffer_append(out, text, length);
			text += length;
		}
	}
}

void text_append_wrapped(struct buffer *out, const char *text, struct margins margins)
{
	size_t used = margins.used;
	for (bool is_first = true; *text; is_first = false) {
		size_t gap = strspn(text, " ");
		size_t word = strcspn(text + gap, " ");
		if (!is_first && used + gap + word > margins.width) {
			buffer_printf(out, "\n%*s", (int)margins.indent, "");
			used = margins.indent;
			text += gap;
			gap = 0;
		}
		buffer_append(out, text, gap + word);
		text += gap + word;
		used += gap + word;
	}
	buffer_puts(out, "\n");
}

struct short_text text_count(uint64_t count)
{
	struct short_text digits;
	int length = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);

	struct short_text result = {0};
	char *out = result.text;
	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return result;
}

/// Writes `value` in the largest of `units`, each 1000 times the last, that keeps it above 1.
static struct short_text scaled(double value, const char *const *units, size_t unit_count)
{
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < unit_count; unit++)
		value /= 1000;
	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
	return result;
}

struct short_text text_duration(double duration_ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	return scaled(duration_ns, units, ARRAY_LENGTH(units));
}

struct short_text text_size(double size_bytes)
{
	static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
	return scaled(size_bytes, units, ARRAY_LENGTH(units));
}

const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

bool text_parse_count(const char *text, uint64_t limit, uint64_t *out)
{
	if (!isdigit((unsigned char)*text))
		return false;
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, 10);
	if (errno || *end || value > limit)
		return false;
	*out = value;
	return true;
}

struct unit {
	const char *name;
	double size;
};

/// A decimal number, with or without a fraction, and one of the units, which end with a zeroed one.
static bool parse_quantity(const char *text, const struct unit *units, double *out)
{
	const double largest = 1e18;
	size_t length = strspn(text, "0123456789.");
	AUTO(memory_release) char *digits = string_copy_prefix(text, length);
	char *end;
	double number = strtod(digits, &end);
	if (length == 0 || *end)
		return false;
	for (const struct unit *unit = units; unit->name; unit++) {
		if (strcmp(text + length, unit->name) == 0 && number * unit->size <= largest) {
			*out = number * unit->size;
			return true;
		}
	}
	return false;
}

bool text_parse_duration(const char *text, uint64_t *out_ns)
{
	static const struct unit units[] = {{"", 1e9},	 {"s", 1e9},	{"us", 1e3}, {"ms", 1e6},
					    {"m", 60e9}, {"h", 3600e9}, {0}};
	double duration_ns;
	if (!parse_quantity(text, units, &duration_ns))
		return false;
	*out_ns = (uint64_t)duration_ns;
	return true;
}

bool text_parse_size(const char *text, uint64_t *out_bytes)
{
	static const struct unit units[] = {{"", 1},	    {"K", 1 << 10}, {"k", 1 << 10},
					    {"M", 1 << 20}, {"m", 1 << 20}, {0}};
	double size_bytes;
	if (!parse_quantity(text, units, &size_bytes))
		return false;
	*out_bytes = (uint64_t)size_bytes;
	return true;
}

bool text_parse_percent(const char *text, double *out)
{
	static const struct unit units[] = {{"%", 1}, {0}};
	return parse_quantity(text, units, out);
}

char *text_shell_word(const char *text)
{
	if (*text && !strpbrk(text, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
		return string_copy(text);
	AUTO(buffer_release) struct buffer word = {0};
	buffer_puts(&word, "'");
	for (; *text; text++) {
		if (*text == '\'')
			buffer_puts(&word, "'\\''");
		else
			buffer_append(&word, text, 1);
	}
	buffer_puts(&word, "'");
	return string_copy(buffer_text(&word));
}
