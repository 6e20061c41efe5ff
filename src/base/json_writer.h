/// Writes JSON as a stream, so that a document can be far larger than memory. Start with
/// `struct json_writer json = {.out = stream}`. The caller checks the stream for errors.
///
/// `key` names the member inside an object, and is NULL inside an array and at the top.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_writer {
	FILE *out;
	unsigned depth;
	/// The open object or array has a value, so the next one needs a comma.
	bool has_value;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/// NULL gives null. Bytes that are not UTF-8 become U+FFFD.
void json_put_string(struct json_writer *json, const char *key, const char *value);
void json_put_integer(struct json_writer *json, const char *key, int64_t value);
/// Infinity and NaN give null.
void json_put_number(struct json_writer *json, const char *key, double value);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_null(struct json_writer *json, const char *key);
/// Writes text that is already a JSON value.
void json_put_raw(struct json_writer *json, const char *key, const char *value);

/// `text` as a JSON string, for json_put_raw(). The caller frees it.
char *json_quote(const char *text);
