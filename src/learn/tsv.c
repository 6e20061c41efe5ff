#include "learn/tsv.h"

#include <string.h>

#include "base/text.h"

enum {
	MAX_COLUMNS = 64
};

static struct error *add_line(struct tsv *table, char *text, size_t line)
{
	size_t first_cell = table->cells.count;
	while (text)
		VEC_PUSH(&table->cells, strsep(&text, "\t"));
	size_t count = table->cells.count - first_cell;
	if (first_cell == 0) {
		table->column_count = count;
		return count > MAX_COLUMNS ? error_new("more than %d columns", MAX_COLUMNS) : NULL;
	}
	if (count > table->column_count)
		return error_new("line %zu has %zu cells, but the header has %zu", line, count,
				 table->column_count);
	for (; count < table->column_count; count++)
		VEC_PUSH(&table->cells, "");
	VEC_PUSH(&table->rows, (struct tsv_row){line, first_cell});
	return NULL;
}

struct error *tsv_parse(const void *bytes, size_t size, struct tsv *out)
{
	if (size == 0)
		return error_new("the file is empty");
	if (memchr(bytes, '\0', size))
		return error_new("not a text file");

	char *rest = out->text = string_copy_prefix(bytes, size);
	if (text_starts_with(rest, UTF8_BYTE_ORDER_MARK))
		rest += strlen(UTF8_BYTE_ORDER_MARK);
	for (size_t line = 1; rest; line++) {
		char *text = strsep(&rest, "\n");
		if (text_ends_with(text, "\r"))
			text[strlen(text) - 1] = '\0';
		if (text[0] == '\0' || text[0] == '#')
			continue;
		struct error *err = add_line(out, text, line);
		if (err)
			return err;
	}
	return NULL;
}

void tsv_release(struct tsv *table)
{
	free(table->text);
	vec_release(&table->cells);
	vec_release(&table->rows);
}

/// Returns column_count if there is no such column.
static size_t find_column(const struct tsv *table, const char *column)
{
	size_t index = 0;
	while (index < table->column_count && strcmp(table->cells.items[index], column) != 0)
		index++;
	return index;
}

struct error *tsv_require(const struct tsv *table, const char *const *columns)
{
	for (; *columns; columns++)
		if (find_column(table, *columns) == table->column_count)
			return error_new("the header has no column '%s'", *columns);
	return NULL;
}

const char *tsv_cell(const struct tsv *table, const struct tsv_row *row, const char *column)
{
	size_t index = find_column(table, column);
	return index < table->column_count ? table->cells.items[row->first_cell + index] : "";
}
