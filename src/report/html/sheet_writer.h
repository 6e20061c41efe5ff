/// Writes a sheet as a Profile of web/data.js.
#pragma once

#include "report/html/findings.h"
#include "report/html/html.h"

struct sheet_writer {
	struct json_writer *json;
	const struct sheet *sheet;
	struct flame_trees *trees;
	const struct combined *combined;
	const struct html_options *options;
	/// From 0 to 1: the share of its full size that each table may have.
	double room;
	/// Gets a note for whatever is merged or left out.
	struct findings *findings;
	struct html_result *result;

	// Set while writing.

	/// By function: its index in the page, or NO_INDEX.
	uint32_t *places;
	struct string_table files;
};

void sheet_write(struct sheet_writer *writer);
void sheet_writer_release(struct sheet_writer *writer);

/// The function's index in the page, or -1. The id may be NO_INDEX.
int64_t sheet_place(const struct sheet_writer *writer, struct function_id function);
/// How many rows there is room for in a table that has at most `full`; at least 1.
size_t html_room_for(double room, size_t full);
/// Writes a text, cut in the middle if it is longer than `limit` bytes.
void html_put_text(struct json_writer *json, const char *key, const char *text, size_t limit);

// For the files that write its parts, each of which adds members to the open object.

enum {
	/// Of a path, a host, a thread's name and the like.
	HTML_MAX_NAME_BYTES = 300
};

/// The file's index in the page, or -1 for "".
int64_t sheet_file(struct sheet_writer *writer, const char *path);
/// A value of one of the sheet's metrics.
void sheet_put_value(const struct sheet_writer *writer, const char *key,
		     const struct sheet_metric *metric, uint64_t value);
/// The self or the total values of these rows, by metric and then by row.
void sheet_put_usages(const struct sheet_writer *writer, const char *key,
		      const struct usage_table *table, const ranking *rows, bool is_total);
/// "name" and "function".
void sheet_put_function(const struct sheet_writer *writer, struct function_id function);
/// Notes "The page has no room for COUNT NOUNs: TEXT", unless the count is 0.
void sheet_note_left_out(const struct sheet_writer *writer, size_t count, const char *noun,
			 const char *text);

/// This one comes first, as it sets `places`.
void sheet_write_functions(struct sheet_writer *writer);
void sheet_write_edges(struct sheet_writer *writer);
void sheet_write_trees(struct sheet_writer *writer);
void sheet_write_timeline(struct sheet_writer *writer);
void sheet_write_job(struct sheet_writer *writer);
void sheet_write_causal(struct sheet_writer *writer);
void sheet_write_sched(struct sheet_writer *writer);
void sheet_write_prediction(struct sheet_writer *writer);
/// The lines and the files. This one comes last, as the others name files.
void sheet_write_source(struct sheet_writer *writer);
