#include <string.h>
#include <sys/param.h>

#include "base/sorted.h"
#include "base/text.h"
#include "report/html/sheet_writer.h"
#include "report/source_text.h"

enum {
	MAX_LINES = 60000,
	MAX_TEXT_BYTES = 2500 * 1000,
	/// A larger file is there only around its costs.
	MAX_WHOLE_FILE_BYTES = 100 * 1000,
	CONTEXT_LINES = 12,
	MAX_LINE_BYTES = 400,
};

/// A line with costs.
struct costly_line {
	const struct frame *frame;
	uint32_t file;
	/// Its place in the sheet's ranking, and its row of the table.
	uint32_t order;
	uint32_t row;
};

typedef VEC(struct costly_line) costly_line_list;

/// What the page has of a file.
struct quotation {
	/// Its lines with costs, in order.
	const struct costly_line *costs;
	size_t cost_count;
	/// The lowest order among them.
	uint32_t order;
	struct source_text text;
	/// By line, from 0: it is in the page.
	bool *is_quoted;
};

static int compare_places(const void *left, const void *right)
{
	const struct costly_line *a = left;
	const struct costly_line *b = right;
	int order =
		COMPARE(index_pair(a->file, a->frame->line), index_pair(b->file, b->frame->line));
	return order ? order : COMPARE(a->order, b->order);
}

static costly_line_list choose_lines(struct sheet_writer *writer)
{
	const struct sheet *sheet = writer->sheet;
	costly_line_list lines = {0};
	VEC_FOREACH(ranked, &sheet->lines) {
		const struct frame *frame =
			&sheet->profile->frames.items[sheet->views.lines.keys.items[ranked->row]];
		if (sheet_place(writer, frame->function) >= 0)
			VEC_PUSH(&lines,
				 (struct costly_line){frame, sheet_file(writer, frame->file),
						      lines.count, ranked->row});
		if (lines.count == html_room_for(writer->room, MAX_LINES))
			break;
	}
	VEC_SORT(&lines, compare_places);
	return lines;
}

static void write_lines(const struct sheet_writer *writer, const costly_line_list *lines)
{
	struct json_writer *json = writer->json;
	if (lines->count == 0) {
		json_put_null(json, "lines");
		return;
	}
	json_begin_object(json, "lines");
	json_begin_array(json, "function");
	VEC_FOREACH(line, lines)
		json_put_integer(json, NULL, sheet_place(writer, line->frame->function));
	json_end_array(json);
	json_begin_array(json, "file");
	VEC_FOREACH(line, lines)
		json_put_integer(json, NULL, line->file);
	json_end_array(json);
	json_begin_array(json, "line");
	VEC_FOREACH(line, lines)
		json_put_integer(json, NULL, line->frame->line);
	json_end_array(json);
	AUTO(vec_release) ranking rows = {0};
	VEC_FOREACH(line, lines)
		VEC_PUSH(&rows, (struct ranked_row){.row = line->row});
	sheet_put_usages(writer, "self", &writer->sheet->views.lines, &rows, false);
	sheet_put_usages(writer, "total", &writer->sheet->views.lines, &rows, true);
	size_t left_out = writer->sheet->lines.count - lines->count;
	json_put_integer(json, "left_out", (int64_t)left_out);
	json_end_object(json);
	sheet_note_left_out(writer, left_out, "line", "the lightest show no cost in the source");
}

static struct source_text no_text(const char *problem)
{
	return (struct source_text){.problem = string_copy(problem)};
}

static struct source_text read_text(const struct sheet_writer *writer, struct frame frame)
{
	const struct html_options *options = writer->options;
	const struct exhibit *exhibit = writer->sheet->exhibit;
	if (options->no_source)
		return no_text("it was left out by --no-source");
	struct source_text text = source_text_find(writer->sheet->profile, &frame, exhibit->is_own,
						   options->source_folders);
	writer->result->distrusted_files += text.needs_folder;
	return text;
}

static size_t line_bytes(const char *line)
{
	return MIN(strlen(line), MAX_LINE_BYTES) + strlen("\"\",");
}

static size_t quoted_bytes(const struct quotation *quotation)
{
	size_t size_bytes = 0;
	for (size_t i = 0; i < quotation->text.lines.count; i++)
		size_bytes +=
			quotation->is_quoted[i] ? line_bytes(quotation->text.lines.items[i]) : 0;
	return size_bytes;
}

static int compare_orders(const void *left, const void *right)
{
	return COMPARE(((const struct costly_line *)left)->order,
		       ((const struct costly_line *)right)->order);
}

/// Quotes what surrounds the heaviest lines, for as long as there is room.
static void quote_around_costs(struct quotation *quotation, size_t room_bytes)
{
	const string_list *lines = &quotation->text.lines;
	memset(quotation->is_quoted, 0, lines->count * sizeof(bool));
	AUTO(vec_release) costly_line_list costs = {0};
	for (size_t i = 0; i < quotation->cost_count; i++)
		VEC_PUSH(&costs, quotation->costs[i]);
	VEC_SORT(&costs, compare_orders);
	size_t size_bytes = 0;
	VEC_FOREACH(cost, &costs) {
		size_t line = cost->frame->line - 1;
		for (size_t i = line - MIN(line, CONTEXT_LINES);
		     i <= line + CONTEXT_LINES && i < lines->count; i++) {
			size_bytes += quotation->is_quoted[i] ? 0 : line_bytes(lines->items[i]);
			if (size_bytes > room_bytes)
				return;
			quotation->is_quoted[i] = true;
		}
	}
}

/// Returns the bytes that it takes.
static size_t quote(const struct sheet_writer *writer, struct quotation *quotation,
		    size_t room_bytes)
{
	quotation->text = read_text(writer, *quotation->costs[0].frame);
	size_t count = quotation->text.lines.count;
	if (count > 0 && count < quotation->costs[quotation->cost_count - 1].frame->line) {
		free(quotation->text.problem);
		quotation->text.problem =
			string_copy("it ends before a line with costs, so it has changed");
	}
	quotation->is_quoted = memory_new(count, sizeof(bool));
	memset(quotation->is_quoted, true, count * sizeof(bool));
	if (quoted_bytes(quotation) > MIN(room_bytes, MAX_WHOLE_FILE_BYTES))
		quote_around_costs(quotation, room_bytes / 2);
	size_t size_bytes = quoted_bytes(quotation);
	writer->result->source_files += size_bytes > 0;
	return size_bytes;
}

static void put_file(struct json_writer *json, const char *path, const struct quotation *quotation)
{
	const string_list *lines = &quotation->text.lines;
	json_begin_object(json, NULL);
	html_put_text(json, "path", path, HTML_MAX_NAME_BYTES);
	json_begin_array(json, "text");
	for (size_t i = 0; i < lines->count; i++) {
		if (!quotation->is_quoted[i])
			continue;
		json_begin_object(json, NULL);
		json_put_integer(json, "first", (int64_t)i + 1);
		json_begin_array(json, "lines");
		for (; i < lines->count && quotation->is_quoted[i]; i++)
			html_put_text(json, NULL, lines->items[i], MAX_LINE_BYTES);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	html_put_text(json, "problem", quotation->text.problem, 2 * (size_t)HTML_MAX_NAME_BYTES);
	json_end_object(json);
}

/// The files with the heaviest lines get their text first.
static void quote_files(const struct sheet_writer *writer, struct quotation *quotations)
{
	const size_t least_bytes = 4 * (size_t)CONTEXT_LINES * MAX_LINE_BYTES;
	AUTO(vec_release) ranking files = {0};
	for (uint32_t i = 0; i < writer->files.strings.count; i++)
		if (quotations[i].cost_count > 0)
			VEC_PUSH(&files, (struct ranked_row){quotations[i].order, i});
	VEC_SORT_BY(&files, rank);
	size_t room_bytes = html_room_for(writer->room, MAX_TEXT_BYTES);
	size_t left_out = 0;
	VEC_FOREACH(file, &files) {
		if (room_bytes >= least_bytes) {
			room_bytes -= quote(writer, &quotations[file->row], room_bytes);
		} else {
			quotations[file->row].text = no_text("the page has no room for it");
			left_out++;
		}
	}
	sheet_note_left_out(writer, left_out, "source file", "the lightest have costs but no text");
}

void sheet_write_source(struct sheet_writer *writer)
{
	AUTO(vec_release) costly_line_list lines = choose_lines(writer);
	write_lines(writer, &lines);

	const string_list *paths = &writer->files.strings;
	AUTO(memory_release)
	struct quotation *quotations = memory_new(paths->count, sizeof(*quotations));
	VEC_FOREACH(line, &lines) {
		struct quotation *quotation = &quotations[line->file];
		if (quotation->cost_count++ == 0)
			*quotation = (struct quotation){line, 1, .order = line->order};
		quotation->order = MIN(quotation->order, line->order);
	}
	quote_files(writer, quotations);
	json_begin_array(writer->json, "files");
	for (size_t i = 0; i < paths->count; i++) {
		put_file(writer->json, paths->items[i], &quotations[i]);
		source_text_release(&quotations[i].text);
		free(quotations[i].is_quoted);
	}
	json_end_array(writer->json);
}
