#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/html/sheet_writer.h"

enum {
	MAX_FUNCTIONS = 25000,
	MAX_EDGES = 60000,
	MAX_FULL_NAME_BYTES = 2000,
};

static const char *kind_of(const struct sheet *sheet, struct function_id id)
{
	const struct profile *profile = sheet->profile;
	const struct module *module =
		&profile->modules.items[profile->functions.items[id.index].module.index];
	const char *region = profile_text(profile, FACT_OF_FUNCTION, id.index, FACT_REGION);
	if (region && strcmp(region, REGION_LABEL_MPI) == 0)
		return "mpi";
	if (region)
		return strcmp(region, REGION_LABEL_ANNOTATED) == 0 ? "region" : "openmp";
	if (module_is_kernel(module))
		return "kernel";
	if (sheet_is_unnamed(sheet, id))
		return "unresolved";
	if (!sheet_is_program(sheet, id))
		return "library";
	return sheet->views.only_inlined[id.index] ? "inlined" : "program";
}

/// What limits the function's figures, or NULL.
static const char *remark_on(const struct sheet *sheet, struct function_id id)
{
	const struct summary *summary = sheet->exhibit->summary;
	if (!summary)
		return NULL;
	if (function_is_partly_traced(sheet->profile, id))
		return "traced for a part of the run";
	if (id.index < summary->functions.count &&
	    summary->functions.items[id.index].untimed_calls > 0)
		return "some calls were counted but not timed";
	return NULL;
}

/// The rows of the functions' table that there is room for, by falling self value.
static ranking choose_functions(const struct sheet_writer *writer)
{
	const struct sheet *sheet = writer->sheet;
	size_t count = MIN(sheet->functions.count, html_room_for(writer->room, MAX_FUNCTIONS));
	struct metric_id metric = sheet->metrics.items[sheet->first_metric].id;
	ranking rows = {0};
	for (size_t i = 0; i < count; i++) {
		uint32_t row = sheet->functions.items[i].row;
		uint64_t self = usage_at(&sheet->views.functions, row, metric)->self.value;
		VEC_PUSH(&rows, (struct ranked_row){~self, row});
	}
	VEC_SORT_BY(&rows, rank);
	return rows;
}

typedef VEC(struct function_id) id_list;

static void put_names(struct sheet_writer *writer, const id_list *ids)
{
	struct json_writer *json = writer->json;
	const struct function *functions = writer->sheet->profile->functions.items;
	AUTO(string_list_release) string_list labels = {0};
	json_begin_array(json, "label");
	VEC_FOREACH(id, ids) {
		string_list_adopt(&labels, sheet_label(functions[id->index].name));
		json_put_string(json, NULL, VEC_LAST(&labels));
	}
	json_end_array(json);
	// Templates have names of many kilobytes, which go before any function does.
	size_t limit = MAX(html_room_for(writer->room * writer->room, MAX_FULL_NAME_BYTES),
			   HTML_MAX_NAME_BYTES / 2);
	json_begin_array(json, "name");
	for (size_t i = 0; i < ids->count; i++) {
		const char *name = functions[ids->items[i].index].name;
		html_put_text(json, NULL, strcmp(name, labels.items[i]) == 0 ? "" : name, limit);
	}
	json_end_array(json);
	json_begin_array(json, "kind");
	VEC_FOREACH(id, ids)
		json_put_string(json, NULL, kind_of(writer->sheet, *id));
	json_end_array(json);
	json_begin_object(json, "remarks");
	for (size_t i = 0; i < ids->count; i++) {
		const char *remark = remark_on(writer->sheet, ids->items[i]);
		AUTO(memory_release) char *key = remark ? string_format("%zu", i) : NULL;
		if (remark)
			json_put_string(json, key, remark);
	}
	json_end_object(json);
}

static void put_places(struct sheet_writer *writer, const id_list *ids,
		       struct string_table *modules)
{
	struct json_writer *json = writer->json;
	const struct profile *profile = writer->sheet->profile;
	const struct function *functions = profile->functions.items;
	json_begin_array(json, "module");
	VEC_FOREACH(id, ids) {
		const char *path = profile->modules.items[functions[id->index].module.index].path;
		json_put_integer(json, NULL, string_table_intern(modules, path_base_name(path)));
	}
	json_end_array(json);
	json_begin_array(json, "file");
	VEC_FOREACH(id, ids)
		json_put_integer(json, NULL, sheet_file(writer, functions[id->index].file));
	json_end_array(json);
	json_begin_array(json, "line");
	VEC_FOREACH(id, ids)
		json_put_integer(json, NULL, functions[id->index].line);
	json_end_array(json);
}

static void put_count_of_calls(struct json_writer *json, uint64_t calls)
{
	if (calls > INT64_MAX)
		json_put_null(json, NULL);
	else
		json_put_integer(json, NULL, (int64_t)calls);
}

void sheet_put_usages(const struct sheet_writer *writer, const char *key,
		      const struct usage_table *table, const ranking *rows, bool is_total)
{
	json_begin_array(writer->json, key);
	VEC_FOREACH(metric, &writer->sheet->metrics) {
		json_begin_array(writer->json, NULL);
		VEC_FOREACH(row, rows) {
			const struct usage *usage = usage_at(table, row->row, metric->id);
			sheet_put_value(writer, NULL, metric,
					is_total ? usage->total.value : usage->self.value);
		}
		json_end_array(writer->json);
	}
	json_end_array(writer->json);
}

static void put_calls(const struct sheet_writer *writer, const id_list *ids)
{
	if (!writer->sheet->calls) {
		json_put_null(writer->json, "calls");
		return;
	}
	json_begin_array(writer->json, "calls");
	VEC_FOREACH(id, ids)
		put_count_of_calls(writer->json, writer->sheet->calls[id->index]);
	json_end_array(writer->json);
}

static void put_flags(struct json_writer *json, const char *key, const bool *flags, size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_put_bool(json, NULL, flags[i]);
	json_end_array(json);
}

static void write_diff(const struct sheet_writer *writer, size_t function_count)
{
	struct json_writer *json = writer->json;
	const struct comparison *comparison = writer->sheet->exhibit->comparison;
	if (!comparison) {
		json_put_null(json, "diff");
		return;
	}
	AUTO(memory_release) bool *is_noise = memory_new(function_count, sizeof(bool));
	AUTO(memory_release) bool *is_comparable = memory_new(function_count, sizeof(bool));
	VEC_FOREACH(row, &comparison->functions) {
		int64_t place = sheet_place(writer, row->id);
		if (place < 0)
			continue;
		is_noise[place] = change_is_noise(&row->self);
		is_comparable[place] = row->is_comparable;
	}
	const struct metric *metric = &comparison->profile.metrics.items[0];
	double divisor = (double)metric_divisor(metric);
	json_begin_object(json, "diff");
	html_put_text(json, "metric", metric->name, HTML_MAX_NAME_BYTES);
	json_put_number(json, "old_step", comparison->sample_values[SIDE_OLD] / divisor);
	json_put_number(json, "new_step", comparison->sample_values[SIDE_NEW] / divisor);
	put_flags(json, "within_noise", is_noise, function_count);
	put_flags(json, "comparable", is_comparable, function_count);
	json_end_object(json);
}

void sheet_write_functions(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct sheet *sheet = writer->sheet;
	const struct usage_table *table = &sheet->views.functions;
	AUTO(vec_release) ranking rows = choose_functions(writer);
	AUTO(vec_release) id_list ids = {0};
	writer->places = indices_new(sheet->profile->functions.count);
	VEC_FOREACH(row, &rows) {
		writer->places[table->keys.items[row->row]] = ids.count;
		VEC_PUSH(&ids, (struct function_id){table->keys.items[row->row]});
	}

	AUTO(string_table_release) struct string_table modules = {0};
	size_t left_out = sheet->functions.count - rows.count;
	json_begin_object(json, "functions");
	put_names(writer, &ids);
	put_places(writer, &ids, &modules);
	put_calls(writer, &ids);
	sheet_put_usages(writer, "self", table, &rows, false);
	sheet_put_usages(writer, "total", table, &rows, true);
	json_put_integer(json, "left_out", (int64_t)left_out);
	json_end_object(json);
	sheet_note_left_out(writer, left_out, "function",
			    "they are the lightest, and count in their callers' totals");

	json_begin_array(json, "modules");
	VEC_FOREACH(name, &modules.strings)
		html_put_text(json, NULL, *name, HTML_MAX_NAME_BYTES);
	json_end_array(json);
	write_diff(writer, ids.count);
}

void sheet_write_edges(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct sheet *sheet = writer->sheet;
	if (sheet->ranked_edges.count == 0) {
		json_put_null(json, "edges");
		return;
	}
	AUTO(vec_release) ranking rows = {0};
	AUTO(vec_release) VEC(struct sheet_edge) edges = {0};
	VEC_FOREACH(row, &sheet->ranked_edges) {
		struct sheet_edge edge =
			sheet->edges.items[sheet->edge_values.keys.items[row->row]];
		if (sheet_place(writer, edge.caller) < 0 || sheet_place(writer, edge.callee) < 0)
			continue;
		VEC_PUSH(&rows, *row);
		VEC_PUSH(&edges, edge);
		if (rows.count == html_room_for(writer->room, MAX_EDGES))
			break;
	}
	json_begin_object(json, "edges");
	json_begin_array(json, "caller");
	VEC_FOREACH(edge, &edges)
		json_put_integer(json, NULL, sheet_place(writer, edge->caller));
	json_end_array(json);
	json_begin_array(json, "callee");
	VEC_FOREACH(edge, &edges)
		json_put_integer(json, NULL, sheet_place(writer, edge->callee));
	json_end_array(json);
	if (sheet->calls) {
		json_begin_array(json, "calls");
		VEC_FOREACH(edge, &edges)
			put_count_of_calls(json, edge->calls);
		json_end_array(json);
	} else {
		json_put_null(json, "calls");
	}
	sheet_put_usages(writer, "value", &sheet->edge_values, &rows, true);
	size_t left_out = sheet->ranked_edges.count - rows.count;
	json_put_integer(json, "left_out", (int64_t)left_out);
	json_end_object(json);
	sheet_note_left_out(writer, left_out, "pair",
			    "the lightest callers and callees are missing");
}
