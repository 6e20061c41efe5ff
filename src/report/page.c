#include "report/page.h"

#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/go_name.h"
#include "base/table.h"
#include "report/layout.h"

enum {
	COLUMN_GAP = 2,
	/// What a name gets, however wide the numbers and the indentation are.
	MIN_NAME_WIDTH = 16,
	/// Deeper levels of a tree show a number in place of more indentation.
	MAX_INDENTED_CALLS = 8,
	MAX_INDENTED_FRAMES = 18,
};

size_t page_row_limit(const struct page *page)
{
	return page->options->top ? page->options->top : SIZE_MAX;
}

struct short_text page_indent(const struct page *page, uint32_t depth)
{
	// A recording has every frame, so its tree is much deeper than a trace's.
	uint32_t step = page->summary ? 2 : 1;
	uint32_t deepest = page->summary ? MAX_INDENTED_CALLS : MAX_INDENTED_FRAMES;
	int spaces = (int)(step * MIN(depth, deepest));
	struct short_text indent;
	if (depth <= deepest)
		snprintf(indent.text, sizeof(indent.text), "%*s", spaces, "");
	else
		snprintf(indent.text, sizeof(indent.text), "%*s[%u] ", spaces, "", depth);
	return indent;
}

/// The end of a row, in printable text.
struct label {
	char *name;
	char *source;
};

typedef VEC(struct label) label_list;

static void label_list_release(label_list *labels)
{
	VEC_FOREACH(label, labels) {
		free(label->name);
		free(label->source);
	}
	vec_release(labels);
}

static bool label_fits(const struct label *label, size_t room)
{
	return utf8_character_count(label->name) + COLUMN_GAP +
		       utf8_character_count(label->source) <=
	       room;
}

static size_t room_beside_numbers(const char *const *titles, size_t title_count,
				  const line_list *lines)
{
	size_t used = 0;
	for (size_t column = 0; column < title_count; column++) {
		size_t width = strlen(titles[column]);
		VEC_FOREACH(line, lines)
			width = MAX(width, strlen(line->numbers[column].text));
		used += width + COLUMN_GAP;
	}
	return layout_width() - MIN(used, layout_width() - MIN_NAME_WIDTH);
}

static struct label make_label(const struct page *page, const struct line *line, size_t room)
{
	if (!line->function)
		return (struct label){string_copy(line->remark.text), string_copy("")};
	size_t decoration = strlen(line->indent.text) + strlen(line->remark.text);
	size_t name_room = room > decoration + MIN_NAME_WIDTH ? room - decoration : MIN_NAME_WIDTH;
	const char *whole = line->function->name;
	AUTO(memory_release)
	char *name =
		layout_name(page->options->wide ? whole : go_name_skip_long_path(whole), name_room);
	AUTO(memory_release)
	char *source = layout_source(page->profile, line->function, page->folder);
	struct label label = {
		.name = string_format("%s%s%s", line->indent.text, name, line->remark.text),
		.source = layout_fit(source, SIZE_MAX),
	};
	// A path below the current folder is worth a line of its own, as editors can follow it.
	bool is_below = *line->function->file == '/' && *source != '/';
	if (!label_fits(&label, room) && (!is_below || utf8_character_count(label.source) > room)) {
		free(label.source);
		label.source = layout_fit(path_base_name(source), room);
	}
	return label;
}

/// An absolute path gives way to its base name rather than break the column.
static const char *shortest_source(const struct label *label)
{
	return *label->source == '/' ? path_base_name(label->source) : label->source;
}

static size_t earliest_source_column(const struct label *label)
{
	return MAX(utf8_character_count(label->name), strlen("function")) + COLUMN_GAP;
}

/// Where the sources start: the first column that suits the most rows.
static size_t source_column(const label_list *labels, size_t room)
{
	size_t best = strlen("function") + COLUMN_GAP;
	if (room > REPORT_WIDTH) {
		VEC_FOREACH(label, labels)
			best = MAX(best, earliest_source_column(label));
		return best;
	}
	size_t suited[REPORT_WIDTH + 1] = {0};
	VEC_FOREACH(label, labels) {
		size_t length = MAX(utf8_character_count(shortest_source(label)), strlen("source"));
		for (size_t column = earliest_source_column(label); column + length <= room;
		     column++)
			suited[column]++;
	}
	for (size_t column = best; column <= room; column++)
		if (suited[column] > suited[best])
			best = column;
	return best;
}

static void add_label(struct table *table, const struct label *label, size_t column, size_t room)
{
	bool has_room = column + utf8_character_count(label->source) <= room;
	const char *source = has_room ? label->source : shortest_source(label);
	size_t start = MIN(column, room - utf8_character_count(source));
	if (label_fits(label, room)) {
		int padding = MAX((int)start - (int)utf8_character_count(label->name), COLUMN_GAP);
		table_add_cell(table, "%s%*s%s", label->name, padding, "", source);
		return;
	}
	table_add_cell(table, "%s", label->name);
	for (size_t i = 1; i < table->columns.count; i++)
		table_add_cell(table, "%s", "");
	table_add_cell(table, "%*s%s", (int)start, "", source);
}

void page_lines(const struct page *page, const char *const *titles, size_t title_count,
		const line_list *lines)
{
	size_t room =
		page->options->wide ? SIZE_MAX : room_beside_numbers(titles, title_count, lines);
	AUTO(label_list_release) label_list labels = {0};
	VEC_FOREACH(line, lines)
		VEC_PUSH(&labels, make_label(page, line, room));
	size_t column = source_column(&labels, room);

	AUTO(table_release) struct table table = {0};
	for (size_t i = 0; i < title_count; i++)
		table_add_column(&table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	AUTO(memory_release)
	char *last_title = string_format("%-*ssource", (int)column, "function");
	table_add_column(&table, (struct table_column){.title = last_title});
	for (size_t row = 0; row < labels.count; row++) {
		for (size_t i = 0; i < title_count; i++)
			table_add_cell(&table, "%s", lines->items[row].numbers[i].text);
		add_label(&table, &labels.items[row], column, room);
	}
	table_render(&table, page->out);
}
