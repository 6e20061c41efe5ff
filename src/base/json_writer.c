#include "base/json_writer.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/// Values nested at most this deep start a line: a document's members, and the rows of its tables.
enum {
	LINE_DEPTH = 2
};

static void write_quoted(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		size_t length = utf8_character_length(text);
		if (length == 0)
			fputs_unlocked("\\ufffd", out);
		else if (*text == '"' || *text == '\\')
			fprintf(out, "\\%c", *text);
		else if ((uint8_t)*text < 0x20 || *text == 0x7f)
			fprintf(out, "\\u%04x", *text);
		// Terminals act on the C1 control characters too.
		else if ((uint8_t)text[0] == 0xc2 && (uint8_t)text[1] < 0xa0)
			fprintf(out, "\\u%04x", (uint8_t)text[1]);
		else if (length == 1)
			putc_unlocked(*text, out);
		else
			fwrite_unlocked(text, 1, length, out);
		text += length ? length : 1;
	}
	putc_unlocked('"', out);
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->has_value)
		putc_unlocked(',', json->out);
	if (json->depth > 0 && json->depth <= LINE_DEPTH)
		fputs_unlocked(json->depth == 1 ? "\n " : "\n  ", json->out);
	if (key) {
		write_quoted(json->out, key);
		putc_unlocked(':', json->out);
	}
	json->has_value = true;
}

static void begin_container(struct json_writer *json, const char *key, char opener)
{
	begin_value(json, key);
	putc_unlocked(opener, json->out);
	json->depth++;
	json->has_value = false;
}

static void end_container(struct json_writer *json, char closer)
{
	json->depth--;
	json->has_value = true;
	if (json->depth == 0)
		fprintf(json->out, "\n%c\n", closer);
	else
		putc_unlocked(closer, json->out);
}

void json_begin_object(struct json_writer *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
	end_container(json, ']');
}

void json_put_string(struct json_writer *json, const char *key, const char *value)
{
	if (!value) {
		json_put_null(json, key);
		return;
	}
	begin_value(json, key);
	write_quoted(json->out, value);
}

void json_put_integer(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_put_number(struct json_writer *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_put_null(json, key);
		return;
	}
	begin_value(json, key);
	fprintf(json->out, "%.15g", value);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	json_put_raw(json, key, value ? "true" : "false");
}

void json_put_null(struct json_writer *json, const char *key)
{
	json_put_raw(json, key, "null");
}

void json_put_raw(struct json_writer *json, const char *key, const char *value)
{
	begin_value(json, key);
	fputs_unlocked(value, json->out);
}

char *json_quote(const char *text)
{
	// No byte takes more than the six characters of \u0000.
	size_t room = strlen("\\u0000") * strlen(text) + sizeof("\"\"");
	char *quoted = memory_new(room, 1);
	FILE *stream = fmemopen(quoted, room, "w");
	assert(stream);
	write_quoted(stream, text);
	fclose(stream);
	return quoted;
}
