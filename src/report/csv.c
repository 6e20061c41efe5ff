#include "report/csv.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/imported.h"
#include "report/causal/causal_words.h"

/// What starts a formula. Tabs and returns, which can hide one, are spelled out like all control
/// bytes.
#define FORMULA_STARTS "=+-@"

struct sheet {
	FILE *out;
	bool is_in_row;
	struct csv_counts counts;
};

static void begin_cell(struct sheet *sheet)
{
	if (sheet->is_in_row)
		fputc(',', sheet->out);
	sheet->is_in_row = true;
}

static void end_row(struct sheet *sheet)
{
	fputc('\n', sheet->out);
	sheet->is_in_row = false;
}

static void put_text(struct sheet *sheet, const char *text)
{
	begin_cell(sheet);
	if (!*text)
		return;
	AUTO(buffer_release) struct buffer harmless = {0};
	char first = text[strspn(text, " ")];
	if (first && strchr(FORMULA_STARTS, first))
		buffer_u8(&harmless, '\'');
	text_append_printable(&harmless, text);
	sheet->counts.changed_cells += harmless.size != strlen(text);
	fputc('"', sheet->out);
	for (size_t i = 0; i < harmless.size; i++) {
		if (harmless.bytes[i] == '"')
			fputc('"', sheet->out);
		fputc(harmless.bytes[i], sheet->out);
	}
	fputc('"', sheet->out);
}

static void put_titles(struct sheet *sheet, const char *const *titles, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		begin_cell(sheet);
		fputs(titles[i], sheet->out);
	}
}

/// What is not known is an empty cell.
static void put_count(struct sheet *sheet, uint64_t count, bool is_known)
{
	begin_cell(sheet);
	if (is_known)
		fprintf(sheet->out, "%" PRIu64, count);
}

static void put_number(struct sheet *sheet, double number)
{
	begin_cell(sheet);
	if (isfinite(number))
		fprintf(sheet->out, "%.6g", number);
}

static void put_value(struct sheet *sheet, const struct metric *metric, uint64_t increase,
		      uint64_t decrease)
{
	begin_cell(sheet);
	bool is_negative = increase < decrease;
	fprintf(sheet->out, "%s%s", is_negative ? "-" : "",
		metric_decimal_text(metric, is_negative ? decrease - increase : increase - decrease)
			.text);
}

/// A metric, or a pair of them as one.
struct column {
	const struct metric *metric;
	char *name;
	struct measurement increase;
	/// Without functions unless it is a pair.
	struct measurement decrease;
};

typedef VEC(struct column) column_list;

static void column_list_release(column_list *columns)
{
	VEC_FOREACH(column, columns) {
		free(column->name);
		measurement_release(&column->increase);
		measurement_release(&column->decrease);
	}
	vec_release(columns);
}

static struct function_measure decrease_of(const struct column *column, uint32_t function)
{
	return column->decrease.functions ? column->decrease.functions[function]
					  : (struct function_measure){0};
}

/// Sets *ordering to the column that has that metric.
static column_list measure_columns(const struct profile_sums *sums, struct metric_id order,
				   size_t *ordering)
{
	column_list columns = {0};
	for (struct metric_id id = {0}; id.index < sums->profile->metrics.count; id.index++) {
		const struct metric *metric = &sums->profile->metrics.items[id.index];
		bool is_pair = metric_is_increase(sums->profile, id);
		if (id.index <= order.index)
			*ordering = columns.count;
		struct column column = {
			.metric = metric,
			.name = is_pair ? metric_net_name(metric) : string_copy(metric->name),
			.increase = measurement_take(sums, id),
		};
		if (is_pair)
			column.decrease = measurement_take(sums, (struct metric_id){++id.index});
		VEC_PUSH(&columns, column);
	}
	return columns;
}

static int64_t net_self(const struct column *column, uint32_t function)
{
	return (int64_t)(column->increase.functions[function].self -
			 decrease_of(column, function).self);
}

static int compare_functions(const void *left, const void *right, void *column)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = COMPARE(net_self(column, b), net_self(column, a));
	return order ? order : COMPARE(a, b);
}

static bool has_any_value(const column_list *columns, uint32_t function)
{
	VEC_FOREACH(column, columns)
		if (column->increase.functions[function].total > 0 ||
		    column->increase.functions[function].calls > 0 ||
		    decrease_of(column, function).total > 0)
			return true;
	return false;
}

static void put_function_titles(struct sheet *sheet, const column_list *columns)
{
	static const char *const titles[] = {"name", "symbol", "module", "file", "line", "calls"};
	put_titles(sheet, titles, ARRAY_LENGTH(titles));
	VEC_FOREACH(column, columns) {
		AUTO(memory_release) char *self = string_format("self_%s", column->name);
		AUTO(memory_release) char *total = string_format("total_%s", column->name);
		put_text(sheet, self);
		put_text(sheet, total);
	}
	end_row(sheet);
}

static void put_function(struct sheet *sheet, const struct profile *profile,
			 const column_list *columns, uint32_t index)
{
	const struct function *function = &profile->functions.items[index];
	put_text(sheet, function->name);
	put_text(sheet, function->symbol);
	put_text(sheet, path_base_name(profile->modules.items[function->module.index].path));
	put_text(sheet, function->file);
	put_count(sheet, function->line, function->line > 0);
	struct function_measure counted = {0};
	VEC_FOREACH(column, columns)
		if (column->increase.functions[index].has_calls)
			counted = column->increase.functions[index];
	put_count(sheet, counted.calls, counted.has_calls);
	VEC_FOREACH(column, columns) {
		struct function_measure increase = column->increase.functions[index];
		// A function that was only sampled has no wall time, which is not a time of 0.
		if (!increase.is_whole && !increase.has_calls) {
			put_count(sheet, 0, false);
			put_count(sheet, 0, false);
			continue;
		}
		put_value(sheet, column->metric, increase.self, decrease_of(column, index).self);
		put_value(sheet, column->metric, increase.total, decrease_of(column, index).total);
	}
	end_row(sheet);
	sheet->counts.rows++;
}

struct csv_counts csv_write_functions(const struct profile_sums *sums, struct metric_id order,
				      FILE *out)
{
	struct sheet sheet = {.out = out};
	size_t ordering = 0;
	AUTO(column_list_release) column_list columns = measure_columns(sums, order, &ordering);
	AUTO(vec_release) VEC(uint32_t) functions = {0};
	for (uint32_t i = 0; i < sums->profile->functions.count; i++)
		if (has_any_value(&columns, i))
			VEC_PUSH(&functions, i);
	if (functions.count > 1)
		qsort_r(functions.items, functions.count, sizeof(*functions.items),
			compare_functions, &columns.items[ordering]);
	put_function_titles(&sheet, &columns);
	VEC_FOREACH(function, &functions)
		put_function(&sheet, sums->profile, &columns, *function);
	return sheet.counts;
}

static void put_curve(struct sheet *sheet, const struct profile *profile, const struct curve *curve)
{
	const struct frame *frame = &profile->frames.items[curve->subject.line.index];
	struct function function = subject_function(profile, curve->subject);
	uint32_t line = curve->subject.is_function ? function.line : frame->line;
	VEC_FOREACH(step, &curve->steps) {
		put_text(sheet, curve->subject.is_function ? "function" : "line");
		put_text(sheet, curve->subject.is_function ? function.file : frame->file);
		put_count(sheet, line, line > 0);
		put_text(sheet, function.name);
		put_text(sheet, profile->experiments.points.items[curve->point.index].name);
		put_number(sheet, step->speedup);
		put_number(sheet, step->gain.value);
		put_number(sheet, step->gain.low);
		put_number(sheet, step->gain.high);
		put_count(sheet, step->rounds, true);
		end_row(sheet);
		sheet->counts.rows++;
	}
}

struct csv_counts csv_write_curves(const struct profile *profile, const struct curves *curves,
				   FILE *out)
{
	static const char *const titles[] = {"subject", "file", "line", "function", "point",
					     "speedup", "gain", "low",	"high",	    "rounds"};
	struct sheet sheet = {.out = out};
	put_titles(&sheet, titles, ARRAY_LENGTH(titles));
	end_row(&sheet);
	VEC_FOREACH(curve, &curves->lines)
		put_curve(&sheet, profile, curve);
	VEC_FOREACH(curve, &curves->functions)
		put_curve(&sheet, profile, curve);
	return sheet.counts;
}
