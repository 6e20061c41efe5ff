#include "learn/labels.h"

#include "base/text.h"
#include "learn/tsv.h"

static const char *const REQUIRED_COLUMNS[] = {"symbol", "self", NULL};

void labels_add(struct labels *labels, struct label label)
{
	label.symbol = string_table_keep(&labels->strings, label.symbol);
	label.file = string_table_keep(&labels->strings, label.file);
	VEC_PUSH(&labels->rows, label);
}

/// An empty cell leaves *out as it is.
static struct error *read_count(const struct tsv *table, const struct tsv_row *row,
				const char *column, double *out)
{
	const char *text = tsv_cell(table, row, column);
	if (text[0] == '\0')
		return NULL;
	uint64_t count;
	if (!text_parse_count(text, UINT64_MAX, &count))
		return error_new("'%s' in the column '%s' is not a whole number", text, column);
	*out = (double)count;
	return NULL;
}

static struct error *add_row(struct labels *labels, const struct tsv *table,
			     const struct tsv_row *row)
{
	for (const char *const *column = REQUIRED_COLUMNS; *column; column++)
		if (tsv_cell(table, row, *column)[0] == '\0')
			return error_new("the column '%s' is empty", *column);

	struct label label = {
		.symbol = tsv_cell(table, row, "symbol"),
		.file = tsv_cell(table, row, "file"),
	};
	struct error *err = read_count(table, row, "self", &label.time);
	if (!err)
		err = read_count(table, row, "credited", &label.time);
	if (!err)
		err = read_count(table, row, "calls", &label.calls);
	if (!err)
		labels_add(labels, label);
	return err;
}

struct error *labels_parse(const void *bytes, size_t size, struct labels *out)
{
	AUTO(tsv_release) struct tsv table = {0};
	struct error *err = tsv_parse(bytes, size, &table);
	if (!err)
		err = tsv_require(&table, REQUIRED_COLUMNS);
	if (err)
		return error_hint(err, "a label file is tab-separated text with the columns symbol "
				       "and self, and optionally file, credited and calls");
	VEC_FOREACH(row, &table.rows) {
		err = add_row(out, &table, row);
		if (err)
			return error_wrap(err, "line %zu", row->line);
	}
	return NULL;
}

void labels_release(struct labels *labels)
{
	vec_release(&labels->rows);
	string_table_release(&labels->strings);
}
