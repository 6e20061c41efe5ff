#include "cli/prediction_output.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/table.h"
#include "cli/confidence_output.h"
#include "predict/confidence.h"
#include "report/layout.h"

#define METRIC_SHARE "share"

enum {
	/// Of a table that fits a screen.
	MIN_ROWS = 10,
	MAX_ROWS = 40,
	MAX_GAPS = 5,
	/// What the mark, the share, the chance and the calls take with the gaps between the
	/// columns.
	NUMBERS_WIDTH = 27,
	MIN_PLACE_WIDTH = 30,
};

char *prediction_place(const struct predicted_function *function, const char *folder)
{
	if (!function->file)
		return string_copy(path_base_name(function->module));
	const char *file = path_relative_to(function->file, folder);
	return function->line ? string_format("%s:%u", file, function->line) : string_copy(file);
}

struct short_text prediction_calls_text(const struct predicted_function *function)
{
	static const char *const units[] = {"", " k", " M", " G", " T"};
	if (function->source == PREDICTED_BY_SIZE)
		return (struct short_text){"by size"};
	if (function->calls < 0.5)
		return (struct short_text){"<1"};

	double step = pow(10, fmax(0, floor(log10(function->calls)) - 1));
	double value = round(function->calls / step) * step;
	size_t unit = 0;
	for (; value >= 1000 && unit + 1 < ARRAY_LENGTH(units); unit++)
		value /= 1000;
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.3g%s", value, units[unit]);
	return text;
}

static size_t printed_width(const char *text)
{
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, text);
	return utf8_character_count(buffer_text(&printable));
}

/// A path that is too long loses its first folders, then the middle of its name, and never its
/// line.
static void add_place(struct table *table, const char *place, size_t width)
{
	const char *rest = place;
	if (printed_width(place) > width)
		while (printed_width(rest) + strlen("...") > width && strchr(rest + 1, '/'))
			rest = strchr(rest + 1, '/');
	if (printed_width(place) <= width || printed_width(rest) + strlen("...") <= width) {
		table_add_cell(table, "%s%s", rest == place ? "" : "...", rest);
		return;
	}
	AUTO(memory_release) char *fitted = layout_fit(path_base_name(place), width);
	table_add_cell(table, "%s", fitted);
}

static void append_table(const struct prediction *prediction, size_t count, const char *folder,
			 struct buffer *out)
{
	AUTO(string_list_release) string_list places = {0};
	size_t name_width = strlen("function");
	size_t place_width = strlen("source");
	for (size_t i = 0; i < count; i++) {
		string_list_adopt(&places,
				  prediction_place(&prediction->functions.items[i], folder));
		size_t width = printed_width(prediction->functions.items[i].name);
		name_width = width > name_width ? width : name_width;
		width = printed_width(places.items[i]);
		place_width = width > place_width ? width : place_width;
	}
	size_t room = layout_width() - NUMBERS_WIDTH;
	size_t reserved = MIN(place_width, MIN((size_t)MIN_PLACE_WIDTH, room / 2));
	name_width = name_width < room - reserved ? name_width : room - reserved;

	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){.title = ""});
	table_add_column(&table, (struct table_column){.title = "share", .alignment = TABLE_RIGHT});
	table_add_column(&table, (struct table_column){.title = "hot", .alignment = TABLE_RIGHT});
	table_add_column(&table, (struct table_column){.title = "calls", .alignment = TABLE_RIGHT});
	table_add_column(&table, (struct table_column){.title = "function"});
	table_add_column(&table,
			 (struct table_column){.title = "source", .max_width = room - name_width});
	for (size_t i = 0; i < count; i++) {
		const struct predicted_function *function = &prediction->functions.items[i];
		AUTO(memory_release) char *name = layout_name(function->name, name_width);
		table_add_cell(&table, "%s", function->selected ? "*" : "");
		table_add_cell(&table, "%s", layout_percent(function->share).text);
		table_add_cell(&table, "%s",
			       confidence_chance_text(confidence_hot_chance(prediction, i)).text);
		table_add_cell(&table, "%s", prediction_calls_text(function).text);
		table_add_cell(&table, "%s", name);
		add_place(&table, places.items[i], room - name_width);
	}
	table_render(&table, out);
}

/// One gap, or several with the same reason.
struct gap_line {
	const struct prediction_gap *first;
	size_t gap_count;
	size_t function_count;
};

typedef VEC(struct gap_line) gap_line_list;

static void gap_lines_release(gap_line_list *lines)
{
	vec_release(lines);
}

static gap_line_list gap_lines(const struct prediction *prediction, bool joins_alike)
{
	gap_line_list lines = {0};
	AUTO(string_table_release) struct string_table reasons = {0};
	VEC_FOREACH(gap, &prediction->gaps) {
		size_t index =
			joins_alike ? string_table_intern(&reasons, gap->reason) : lines.count;
		assert(index <= lines.count);
		if (index == lines.count)
			VEC_PUSH(&lines, (struct gap_line){.first = gap});
		lines.items[index].gap_count++;
		lines.items[index].function_count += gap->function_count;
	}
	return lines;
}

static void append_gap_line(const struct gap_line *line, const char *folder, struct buffer *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (line->function_count > 0)
		buffer_printf(&text, "%s in ", text_count(line->function_count).text);
	buffer_puts(&text, path_relative_to(line->first->subject, folder));
	size_t others = line->gap_count - 1;
	if (others > 0)
		buffer_printf(&text, " and %s other%s", text_count(others).text,
			      text_plural(others));
	layout_paragraph(out, "- %s: %s", buffer_text(&text), line->first->reason);
}

static void append_gaps(const struct prediction *prediction, bool everything, const char *folder,
			struct buffer *out)
{
	size_t total = prediction->functions.count;
	size_t from_ir = total - prediction->by_size_count;
	if (prediction->by_size_count == 0)
		layout_paragraph(
			out, "%s",
			prediction->gaps.count == 0
				? "Every function is ranked from IR."
				: "The functions that were found are ranked from IR, but note:");
	else
		layout_paragraph(out, "%s of %s functions (%s) are ranked from IR, and %s by size:",
				 text_count(from_ir).text, text_count(total).text,
				 layout_percent((double)from_ir / (double)total).text,
				 text_count(prediction->by_size_count).text);

	AUTO(gap_lines_release)
	gap_line_list lines =
		gap_lines(prediction, !everything && prediction->gaps.count > MAX_GAPS);
	size_t shown = 0;
	for (size_t i = 0; i < lines.count && (everything || i < MAX_GAPS); i++) {
		append_gap_line(&lines.items[i], folder, out);
		shown += lines.items[i].gap_count;
	}
	if (shown < prediction->gaps.count)
		layout_paragraph(out, "- and %s more, which --all lists",
				 text_count(prediction->gaps.count - shown).text);
}

/// Excluded functions may stand among the selected ones.
static size_t rows_to_last_selected(const struct prediction *prediction)
{
	size_t count = prediction->functions.count;
	while (count > 0 && !prediction->functions.items[count - 1].selected)
		count--;
	return count;
}

static size_t rows_to_show(const struct prediction *prediction, enum prediction_extent extent)
{
	size_t count = rows_to_last_selected(prediction);
	if (extent == EXTENT_EVERYTHING)
		return prediction->functions.count;
	if (extent == EXTENT_SCREEN)
		count = count < MIN_ROWS ? MIN_ROWS : count > MAX_ROWS ? MAX_ROWS : count;
	return count < prediction->functions.count ? count : prediction->functions.count;
}

void prediction_text(const struct prediction *prediction, enum prediction_extent extent,
		     struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	size_t total = prediction->functions.count;
	size_t shown = rows_to_show(prediction, extent);
	append_table(prediction, shown, folder, out);
	if (shown < total)
		buffer_printf(out, "   ... and %s more, which --all lists\n",
			      text_count(total - shown).text);

	buffer_puts(out, "\n");
	layout_paragraph(
		out,
		"Predicted, not measured. Selected (*): %s of %s function%s, whose shares add up to %s.",
		text_count(prediction->selected_count).text, text_count(total).text,
		text_plural(total), layout_percent(confidence_selected_share(prediction)).text);
	confidence_text(prediction, out);
	append_gaps(prediction, extent == EXTENT_EVERYTHING, folder, out);
}

static void put_quality(struct json_writer *json, const struct prediction *prediction)
{
	json_begin_object(json, "quality");
	// A prediction takes no samples, and has only functions with a symbol.
	const char *const not_applicable[] = {"samples", "lost", "cut_stacks", "unresolved"};
	for (size_t i = 0; i < ARRAY_LENGTH(not_applicable); i++)
		json_put_integer(json, not_applicable[i], 0);
	json_put_integer(json, "functions", (int64_t)prediction->functions.count);
	json_put_integer(json, "from_ir",
			 (int64_t)(prediction->functions.count - prediction->by_size_count));
	json_put_integer(json, "by_size", (int64_t)prediction->by_size_count);
	json_begin_array(json, "gaps");
	VEC_FOREACH(gap, &prediction->gaps) {
		json_begin_object(json, NULL);
		json_put_string(json, "path", gap->subject);
		json_put_string(json, "reason", gap->reason);
		json_put_integer(json, "functions", (int64_t)gap->function_count);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_share(struct json_writer *json, const char *key, double share)
{
	json_begin_object(json, key);
	json_put_number(json, METRIC_SHARE, share);
	json_end_object(json);
}

void prediction_put_function(const struct prediction *prediction, size_t index,
			     struct json_writer *json)
{
	const struct predicted_function *function = &prediction->functions.items[index];
	json_put_string(json, "name", function->name);
	json_put_string(json, "symbol", function->symbol);
	json_put_string(json, "module", path_base_name(function->module));
	json_put_string(json, "module_path", function->module);
	json_put_string(json, "file", function->file);
	if (function->line)
		json_put_integer(json, "line", function->line);
	else
		json_put_null(json, "line");
	json_put_number(json, "calls", round(function->calls));
	put_share(json, "self", function->share);
	put_share(json, "total", function->total_share);
	json_put_number(json, "hot_chance", confidence_hot_chance(prediction, index));
	json_put_bool(json, "selected", function->selected);
	json_put_string(json, "source", function->source == PREDICTED_BY_MODEL ? "model" : "size");
}

void prediction_put_members(const struct prediction *prediction, struct json_writer *json)
{
	json_begin_array(json, "metrics");
	json_begin_object(json, NULL);
	json_put_string(json, "name", METRIC_SHARE);
	json_put_string(json, "unit", "fraction");
	json_put_string(json, "basis", "predicted");
	json_put_integer(json, "total", 1);
	json_end_object(json);
	json_end_array(json);
	put_quality(json, prediction);
	confidence_json(prediction, json);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < prediction->functions.count; i++) {
		json_begin_object(json, NULL);
		prediction_put_function(prediction, i, json);
		json_end_object(json);
	}
	json_end_array(json);
}
