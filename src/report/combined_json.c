#include <math.h>

#include "base/file.h"
#include "base/sorted.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_words.h"
#include "report/combined.h"
#include "report/document.h"

#define KIND_COMBINED "combined"

/// The measured columns come first, as the first metric is the default.
static size_t column_at(const struct combined *combined, size_t position)
{
	size_t predicted = 0;
	VEC_FOREACH(column, &combined->columns)
		predicted += column->role == ROLE_PREDICTED;
	return (position + predicted) % combined->columns.count;
}

static void put_value(struct document *doc, const char *key, const struct metric *metric,
		      uint64_t value)
{
	if (metric_divisor(metric) == 1)
		document_count(doc, key, value);
	else
		json_put_number(&doc->json, key, (double)value / (double)metric_divisor(metric));
}

static void put_profiles(struct document *doc, const struct combined *combined)
{
	json_begin_array(&doc->json, "profiles");
	for (size_t i = 0; i < combined->exhibit_count; i++) {
		doc->profile = exhibit_profile(&combined->exhibits[i]);
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "kind", doc->profile->kind);
		document_strings(doc, "files", combined->exhibits[i].paths);
		document_run(doc);
		document_run_quality(doc);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_metrics(struct document *doc, const struct combined *combined)
{
	json_begin_array(&doc->json, "metrics");
	for (size_t i = 0; i < combined->columns.count; i++) {
		const struct combined_column *column =
			&combined->columns.items[column_at(combined, i)];
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", column->metric.name);
		json_put_string(&doc->json, "unit",
				column->role == ROLE_PREDICTED
					? "fraction"
					: metric_shown_unit(&column->metric));
		json_put_string(&doc->json, "basis", metric_basis_name(column->metric.basis));
		put_value(doc, "total", &column->metric, column->total);
		document_count(doc, "profile", column->exhibit);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_quality(struct document *doc, const struct combined *combined)
{
	AUTO(vec_release) VEC(const struct stack_set *) profiles = {0};
	for (size_t i = 0; i < combined->exhibit_count; i++)
		VEC_PUSH(&profiles, combined->exhibits[i].stacks);
	AUTO(string_list_release) string_list warnings = combined_warnings(combined);
	document_summed_quality(doc, profiles.items, profiles.count, &warnings);
}

static void put_values(struct document *doc, const struct combined *combined,
		       const struct combined_row *row, bool is_total)
{
	json_begin_object(&doc->json, is_total ? "total" : "self");
	for (size_t i = 0; i < combined->columns.count; i++) {
		const struct combined_column *column =
			&combined->columns.items[column_at(combined, i)];
		const struct combined_cell *cell = &row->cells[column_at(combined, i)];
		if (cell->is_known && !(is_total && column->role == ROLE_PREDICTED))
			put_value(doc, column->metric.name, &column->metric,
				  is_total ? cell->total : cell->self);
		else
			json_put_null(&doc->json, column->metric.name);
	}
	json_end_object(&doc->json);
}

static void put_curve(struct document *doc, const struct combined *combined,
		      const struct combined_row *row)
{
	const struct curve *curve = row->curve;
	if (!curve) {
		json_put_null(&doc->json, "causal");
		return;
	}
	const struct profile *profile = &combined->exhibits[combined->causal].causal->profile;
	const struct frame *frame = &profile->frames.items[curve->subject.line.index];
	const struct progress_point *point = combined_point(combined, curve);
	json_begin_object(&doc->json, "causal");
	document_place(doc, row->is_curve_of_line ? frame->file : "",
		       row->is_curve_of_line ? frame->line : 0);
	json_put_string(&doc->json, "point", point->name);
	json_put_string(&doc->json, "point_kind", point_kind_name(point->kind));
	json_put_number(&doc->json, "speedup", curve->headline.speedup);
	json_put_estimate(&doc->json, "gain", curve->headline.gain);
	json_put_string(&doc->json, "verdict", verdict_name(curve->verdict));
	json_end_object(&doc->json);
}

static void put_row(struct document *doc, const struct combined *combined,
		    const struct combined_row *row)
{
	struct json_writer *json = &doc->json;
	const struct function *function = row->function;
	json_begin_object(json, NULL);
	json_put_string(json, "name", function->name);
	json_put_string(json, "symbol", function->symbol);
	json_put_string(json, "module",
			path_base_name(row->profile->modules.items[function->module.index].path));
	document_place(doc, function->file, function->line);
	if (row->has_calls)
		document_count(doc, "calls", row->calls);
	else
		json_put_null(json, "calls");
	put_values(doc, combined, row, false);
	put_values(doc, combined, row, true);
	for (enum column_role role = 0; role < COLUMN_ROLE_COUNT; role++) {
		uint32_t column = combined_find_column(combined, role);
		json_put_number(json, column_role_name(role),
				column != NO_INDEX && row->cells[column].is_known
					? combined_share(combined, row, column)
					: NAN);
	}
	put_curve(doc, combined, row);
	json_put_string(json, "flag", combined_flag_name(row->flag));
	json_put_bool(json, "inlined", row->is_inlined);
	bool is_partial = false;
	for (size_t i = 0; i < combined->columns.count; i++)
		is_partial |= row->cells[i].is_partial;
	json_put_bool(json, "partly_traced", is_partial);
	json_end_object(json);
}

struct sorted_row {
	uint64_t rank;
	const struct combined_row *row;
};

void combined_json(const struct combined *combined, FILE *out)
{
	struct document doc = {.json.out = out};
	document_open(&doc, KIND_COMBINED);
	put_profiles(&doc, combined);
	put_metrics(&doc, combined);
	put_quality(&doc, combined);
	AUTO(vec_release) VEC(struct sorted_row) rows = {0};
	VEC_FOREACH(row, &combined->rows)
		VEC_PUSH(&rows, (struct sorted_row){~row->cells[column_at(combined, 0)].self, row});
	VEC_SORT_BY(&rows, rank);
	json_begin_array(&doc.json, "functions");
	VEC_FOREACH(entry, &rows)
		put_row(&doc, combined, entry->row);
	json_end_array(&doc.json);
	document_no_threads(&doc);
	json_end_object(&doc.json);
}
