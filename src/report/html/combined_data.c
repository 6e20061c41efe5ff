#include "report/html/combined_data.h"

#include <math.h>
#include <sys/param.h>

#include "base/file.h"
#include "profile/imported.h"
#include "report/causal/causal_words.h"
#include "report/layout.h"
#include "report/trace/rows.h"

enum {
	MAX_COMBINED_ROWS = 3000,
	MAX_PREDICTION_ROWS = 2000,
};

static void put_name(struct json_writer *json, const struct combined_row *row)
{
	AUTO(memory_release) char *label = sheet_label(row->function->name);
	json_put_string(json, "name", label);
}

/// What a prediction is held against: it is one of CPU time, so samples come first.
static uint32_t measured_column(const struct combined *combined)
{
	uint32_t sampled = combined_find_column(combined, ROLE_SAMPLED);
	return sampled != NO_INDEX ? sampled : combined_find_column(combined, ROLE_EXACT);
}

void sheet_write_prediction(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct combined *combined = writer->combined;
	uint32_t predicted = combined_find_column(combined, ROLE_PREDICTED);
	uint32_t measured = measured_column(combined);
	if (predicted == NO_INDEX || measured == NO_INDEX ||
	    combined->columns.items[measured].total == 0 ||
	    &combined->exhibits[combined->columns.items[predicted].exhibit] !=
		    writer->sheet->exhibit) {
		json_put_null(json, "prediction");
		return;
	}
	const struct combined_column *column = &combined->columns.items[measured];
	uint64_t unpredicted = 0;
	size_t count = 0;
	size_t limit = html_room_for(writer->room, MAX_PREDICTION_ROWS);
	json_begin_object(json, "prediction");
	html_put_text(json, "metric", column->metric.name, HTML_MAX_NAME_BYTES);
	json_begin_array(json, "rows");
	VEC_FOREACH(row, &combined->rows) {
		if (!row->cells[predicted].is_known)
			unpredicted += row->cells[measured].compiled_self;
		if (!row->cells[predicted].is_known || count++ >= limit)
			continue;
		json_begin_object(json, NULL);
		put_name(json, row);
		json_put_integer(json, "function",
				 sheet_place(writer, row->cells[predicted].function));
		json_put_number(json, "predicted", combined_share(combined, row, predicted));
		json_put_number(json, "measured",
				report_share(row->cells[measured].compiled_self, column->total));
		json_end_object(json);
	}
	json_end_array(json);
	json_put_number(json, "unpredicted", report_share(unpredicted, column->total));
	json_put_number(json, "left_out", (double)(count - MIN(count, limit)));
	json_end_object(json);
}

static void put_columns(struct json_writer *json, const struct combined *combined)
{
	json_begin_array(json, "columns");
	VEC_FOREACH(column, &combined->columns) {
		json_begin_object(json, NULL);
		html_put_text(json, "title", exhibit_noun(&combined->exhibits[column->exhibit]),
			      HTML_MAX_NAME_BYTES);
		json_put_string(json, "role", column_role_name(column->role));
		html_put_text(json, "metric", column->metric.name, HTML_MAX_NAME_BYTES);
		html_put_text(json, "unit", exhibit_unit(&column->metric), HTML_MAX_NAME_BYTES);
		json_put_integer(json, "profile", column->exhibit);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_gain(struct json_writer *json, const struct combined *combined,
		     const struct combined_row *row)
{
	const struct curve *curve = row->curve;
	if (!curve) {
		json_put_null(json, "gain");
		return;
	}
	enum point_kind kind = combined_point(combined, curve)->kind;
	const struct page page = {.profile = &combined->exhibits[combined->causal].causal->profile,
				  .options = &(struct report_options){0}};
	AUTO(memory_release)
	char *line = row->is_curve_of_line ? subject_name(&page, curve->subject) : NULL;
	json_begin_object(json, "gain");
	json_put_number(json, "speedup", curve->headline.speedup);
	json_put_estimate(json, "effect", gain_as_effect(curve->headline.gain, kind));
	json_put_string(json, "measure", point_measure(kind));
	json_put_string(json, "line", line);
	json_put_string(json, "verdict", verdict_name(curve->verdict));
	json_end_object(json);
}

static void put_row(const struct sheet_writer *writers, const struct combined *combined,
		    const struct combined_row *row)
{
	struct json_writer *json = writers->json;
	struct function function = *row->function;
	function.file = path_base_name(function.file);
	AUTO(memory_release) char *source = layout_source(row->profile, &function, NULL);
	json_begin_object(json, NULL);
	put_name(json, row);
	html_put_text(json, "source", source, HTML_MAX_NAME_BYTES);
	json_begin_array(json, "cells");
	for (size_t i = 0; i < combined->columns.count; i++) {
		const struct combined_column *column = &combined->columns.items[i];
		const struct combined_cell *cell = &row->cells[i];
		if (!cell->is_known) {
			json_put_null(json, NULL);
			continue;
		}
		json_begin_object(json, NULL);
		json_put_number(json, "share", combined_share(combined, row, i));
		json_put_number(json, "value",
				(double)cell->self / (double)metric_divisor(&column->metric));
		json_put_integer(json, "function",
				 sheet_place(&writers[column->exhibit], cell->function));
		json_put_bool(json, "partial", cell->is_partial);
		json_end_object(json);
	}
	json_end_array(json);
	put_gain(json, combined, row);
	json_put_bool(json, "inlined", row->is_inlined);
	json_put_string(json, "flag", combined_flag_name(row->flag));
	json_end_object(json);
}

void html_write_combined(const struct sheet_writer *writers, const struct combined *combined)
{
	struct json_writer *json = writers->json;
	if (combined->exhibit_count < 2) {
		json_put_null(json, "combined");
		return;
	}
	size_t count = MIN(combined->rows.count, html_room_for(writers->room, MAX_COMBINED_ROWS));
	json_begin_object(json, "combined");
	put_columns(json, combined);
	json_put_integer(json, "causal",
			 combined->causal == NO_INDEX ? -1 : (int64_t)combined->causal);
	json_begin_array(json, "rows");
	for (size_t i = 0; i < count; i++)
		put_row(writers, combined, &combined->rows.items[i]);
	json_end_array(json);
	json_put_number(json, "left_out", (double)(combined->rows.count - count));
	json_end_object(json);
}
