#include "base/table.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

#define ELLIPSIS "..."
#define COLUMN_GAP "  "

static void cut_to_width(struct buffer *cell, size_t width)
{
	const char *text = buffer_text(cell);
	if (width == 0 || utf8_character_count(text) <= width)
		return;
	cell->size = 0;
	for (size_t kept = 0; kept + strlen(ELLIPSIS) < width; kept++)
		cell->size += utf8_character_length(text + cell->size);
	buffer_puts(cell, ELLIPSIS);
}

void table_add_column(struct table *table, struct table_column column)
{
	// The titles are the first row of cells.
	assert(table->cells.count == table->columns.count);
	VEC_PUSH(&table->columns, column);
	table_add_cell(table, "%s", column.title);
}

void table_add_cell(struct table *table, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);

	AUTO(buffer_release) struct buffer cell = {0};
	text_append_printable(&cell, text);
	assert(table->columns.count > 0);
	size_t column = table->cells.count % table->columns.count;
	cut_to_width(&cell, table->columns.items[column].max_width);
	string_list_add(&table->cells, buffer_text(&cell));
}

static void end_row(struct buffer *out)
{
	while (out->size > 0 && out->bytes[out->size - 1] == ' ')
		out->size--;
	buffer_puts(out, "\n");
}

void table_render(const struct table *table, struct buffer *out)
{
	size_t column_count = table->columns.count;
	assert(column_count > 0 && table->cells.count % column_count == 0);

	AUTO(memory_release) size_t *widths = memory_new(column_count, sizeof(*widths));
	for (size_t i = 0; i < table->cells.count; i++) {
		size_t width = utf8_character_count(table->cells.items[i]);
		if (width > widths[i % column_count])
			widths[i % column_count] = width;
	}

	for (size_t i = 0; i < table->cells.count; i++) {
		size_t column = i % column_count;
		const char *cell = table->cells.items[i];
		int padding = (int)(widths[column] - utf8_character_count(cell));
		if (table->columns.items[column].alignment == TABLE_RIGHT)
			buffer_printf(out, "%*s%s" COLUMN_GAP, padding, "", cell);
		else
			buffer_printf(out, "%s%*s" COLUMN_GAP, cell, padding, "");
		if (column + 1 == column_count)
			end_row(out);
	}
}

void table_release(struct table *table)
{
	vec_release(&table->columns);
	string_list_release(&table->cells);
}
