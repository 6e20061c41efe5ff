#include "report/view_tables.h"

#include <math.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "profile/imported.h"
#include "report/annotation.h"
#include "report/disassembly.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/short_name.h"
#include "report/signed_values.h"
#include "report/trace/rows.h"
#include "report/trace/tables.h"
#include "report/view_rows.h"
#include "symbols/names.h"

enum {
	HEADING_NAME_WIDTH = 56,
	/// A heading names this many of the functions that a pattern matches.
	LISTED_MATCHES = 3,
	MODULE_PATH_WIDTH = 50,
};

static const struct short_text inlined_remark = {" (inlined)"};

/// A page with the metric that it shows, and the value that its shares are of.
struct sheet {
	const struct page *page;
	const struct views *views;
	struct metric_id metric;
	uint64_t whole;
};

static struct short_text value_text(const struct sheet *sheet, uint64_t value)
{
	if (value == 0)
		return (struct short_text){"-"};
	return layout_value(&sheet->page->profile->metrics.items[sheet->metric.index], value);
}

static struct short_text share_text(const struct sheet *sheet, uint64_t value)
{
	return value ? layout_percent(report_share(value, sheet->whole)) : (struct short_text){"-"};
}

/// Appends a value and its share.
static struct short_text *put_value_and_share(const struct sheet *sheet, uint64_t value,
					      uint64_t decrease, struct short_text *next)
{
	const struct metric *metric = &sheet->page->profile->metrics.items[sheet->metric.index];
	*next++ = decrease ? layout_net_value(metric, value, decrease) : value_text(sheet, value);
	*next++ = decrease ? layout_net_percent(value, decrease, sheet->whole)
			   : share_text(sheet, value);
	return next;
}

/// The columns of numbers that a table has.
struct columns {
	bool self;
	bool total;
	/// The title of the samples, or NULL for none.
	const char *samples;
};

/// In a table of net values, what goes with the usage of an increase. Otherwise nothing.
static struct usage decrease_of(const struct sheet *sheet, const struct usage *usage)
{
	return sheet->page->options->is_net ? usage[1] : (struct usage){0};
}

/// A trace takes no samples, and a count has calls in their place. Another tool may not say.
static struct columns usual_columns(const struct sheet *sheet)
{
	if (sheet->views->costs)
		return (struct columns){true, true,
					profile_knows_calls(sheet->page->profile) ? "calls" : NULL};
	bool has_none = sheet->page->summary ||
			sheet->views->stacks->sums[sheet->metric.index].recorded.samples == 0;
	return (struct columns){true, true, has_none ? NULL : "samples"};
}

/// Returns how many there are.
static size_t column_titles(struct columns columns, const char *titles[MAX_NUMBER_COLUMNS])
{
	size_t count = 0;
	if (columns.self) {
		titles[count++] = "self";
		titles[count++] = "share";
	}
	if (columns.total) {
		titles[count++] = "total";
		titles[count++] = "share";
	}
	if (columns.samples)
		titles[count++] = columns.samples;
	return count;
}

/// The samples are those behind the value that the table is about.
static struct line usage_line(const struct sheet *sheet, struct columns columns,
			      const struct usage *usage, enum report_order order)
{
	struct line line = {0};
	struct short_text *next = line.numbers;
	struct usage decrease = decrease_of(sheet, usage);
	if (columns.self)
		next = put_value_and_share(sheet, usage->self.value, decrease.self.value, next);
	if (columns.total)
		next = put_value_and_share(sheet, usage->total.value, decrease.total.value, next);
	*next = text_count(order == ORDER_TOTAL ? usage->total.samples : usage->self.samples);
	return line;
}

/// The rows that a table shows, and what it leaves out.
struct selection {
	view_row_list rows;
	enum report_order order;
	struct columns columns;
	size_t left_out;
	uint64_t left_out_value;
};

static void selection_release(struct selection *selection)
{
	vec_release(&selection->rows);
}

static bool is_worth_a_row(const struct sheet *sheet, const struct usage *usage)
{
	if (decrease_of(sheet, usage).total.value > 0)
		return true;
	if (usage->self.value > 0 || sheet->page->options->self_only)
		return usage->self.value > 0;
	// Recursive calls of a count have no value of their own.
	return usage->total.value > 0 || (sheet->views->costs && usage->total.samples > 0);
}

/// The self values of most tables add up to the whole. Of callers and callees, the totals do.
static struct selection select_rows(const struct sheet *sheet, const struct usage_table *table,
				    enum key_kind kind, bool totals_add_up)
{
	enum report_order order = sheet->page->options->order;
	struct selection selection = {.order = totals_add_up ? closeup_order(order) : order,
				      .columns = usual_columns(sheet)};
	selection.columns.self = !sheet->views->costs || !totals_add_up;
	selection.rows =
		view_rows(sheet->page->profile, table, kind, sheet->metric, selection.order);
	if (sheet->page->options->is_net)
		view_rows_sort_by_net(&selection.rows, sheet->metric, selection.order, true);
	size_t shown = 0;
	VEC_FOREACH(row, &selection.rows) {
		const struct usage *usage = &row->usages[sheet->metric.index];
		if (!is_worth_a_row(sheet, usage))
			continue;
		if (shown < page_row_limit(sheet->page)) {
			selection.rows.items[shown++] = *row;
			continue;
		}
		selection.left_out++;
		selection.left_out_value += totals_add_up ? usage->total.value : usage->self.value;
		selection.left_out_value += decrease_of(sheet, usage).self.value;
	}
	selection.rows.count = shown;
	return selection;
}

static void end_table(const struct sheet *sheet, size_t left_out, const char *noun, uint64_t value)
{
	// Under recursion, one sample can be in the totals of several callers.
	page_note_left_out(sheet->page, left_out, noun, fmin(report_share(value, sheet->whole), 1));
	buffer_puts(sheet->page->out, "\n");
}

/// `noun` is what a row is, for the line that says how many are left out.
static void function_table(const struct sheet *sheet, const struct selection *selection,
			   enum key_kind kind, const char *noun)
{
	const struct profile *profile = sheet->page->profile;
	if (selection->rows.count == 0)
		return;
	AUTO(memory_release)
	struct function *shown = memory_new(selection->rows.count, sizeof(*shown));
	AUTO(vec_release) line_list lines = {0};
	VEC_FOREACH(row, &selection->rows) {
		struct line line = usage_line(sheet, selection->columns,
					      &row->usages[sheet->metric.index], selection->order);
		if (row->function.index == NO_INDEX) {
			snprintf(line.remark.text, sizeof(line.remark.text), "%s", row->name);
			VEC_PUSH(&lines, line);
			continue;
		}
		struct function *function = &shown[lines.count];
		*function = profile->functions.items[row->function.index];
		if (kind == KEYS_FRAMES) {
			function->file = profile->frames.items[row->key].file;
			function->line = profile->frames.items[row->key].line;
		}
		if (sheet->views->only_inlined[row->function.index])
			line.remark = inlined_remark;
		line.function = function;
		VEC_PUSH(&lines, line);
	}
	const char *titles[MAX_NUMBER_COLUMNS];
	size_t title_count = column_titles(selection->columns, titles);
	page_lines(sheet->page, titles, title_count, &lines);
	end_table(sheet, selection->left_out, noun, selection->left_out_value);
}

static void flat_table(const struct sheet *sheet, const struct usage_table *table,
		       enum key_kind kind, const char *noun)
{
	AUTO(selection_release) struct selection selection = select_rows(sheet, table, kind, false);
	function_table(sheet, &selection, kind, noun);
}

static void module_table(const struct sheet *sheet)
{
	const struct page *page = sheet->page;
	AUTO(selection_release)
	struct selection selection =
		select_rows(sheet, &sheet->views->modules, KEYS_MODULES, false);
	if (selection.rows.count == 0)
		return;
	if (sheet->views->costs)
		selection.columns = (struct columns){.self = true};
	const char *titles[MAX_NUMBER_COLUMNS];
	size_t title_count = column_titles(selection.columns, titles);
	AUTO(table_release) struct table table = {0};
	for (size_t i = 0; i < title_count; i++)
		table_add_column(&table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){.title = "module"});
	VEC_FOREACH(row, &selection.rows) {
		struct line line = usage_line(sheet, selection.columns,
					      &row->usages[sheet->metric.index], selection.order);
		for (size_t i = 0; i < title_count; i++)
			table_add_cell(&table, "%s", line.numbers[i].text);
		const char *path = page->profile->modules.items[row->key].path;
		AUTO(memory_release)
		char *fitted = layout_fit(path_relative_to(path, page->folder),
					  page->options->wide ? SIZE_MAX : MODULE_PATH_WIDTH);
		table_add_cell(&table, "%s", fitted);
	}
	table_render(&table, page->out);
	end_table(sheet, selection.left_out, "module", selection.left_out_value);
}

static void thread_table(const struct sheet *sheet, const struct thread_view *view)
{
	const struct page *page = sheet->page;
	const struct thread *thread = &page->profile->threads.items[view->thread.index];
	struct amount sum = view->sums[sheet->metric.index];
	AUTO(memory_release) char *title = thread_title(page->profile, view->thread);
	AUTO(memory_release)
	char *amount =
		sheet->views->costs || sum.samples == 0
			? string_format("%s %s", value_text(sheet, sum.value).text,
					page->profile->metrics.items[sheet->metric.index].name)
			: string_format("%s sample%s, %s", text_count(sum.samples).text,
					text_plural(sum.samples),
					value_text(sheet, sum.value).text);
	layout_paragraph(page->out, "Thread %s of process %u (%s): %s, %s of all", title,
			 thread->pid, thread->program, amount, share_text(sheet, sum.value).text);
	struct sheet of_thread = *sheet;
	of_thread.whole = sum.value;
	flat_table(&of_thread, &view->functions, KEYS_FUNCTIONS, "function");
}

static void thread_tables(const struct sheet *sheet)
{
	struct metric_id metric = sheet->metric;
	AUTO(vec_release) thread_view_list threads = view_threads(sheet->views, metric);

	size_t shown = 0;
	uint64_t left_out_value = sheet->whole;
	VEC_FOREACH(thread, &threads) {
		if (shown == page_row_limit(sheet->page))
			break;
		thread_table(sheet, thread);
		left_out_value -= thread->sums[metric.index].value;
		shown++;
	}
	if (shown < threads.count)
		end_table(sheet, threads.count - shown, "thread", left_out_value);
}

static struct line tree_line(const struct sheet *sheet, const struct path_values *values,
			     uint32_t index)
{
	const struct path_node *node = &sheet->views->tree.nodes.items[index];
	struct line line = {
		.numbers = {value_text(sheet, values->self[index]),
			    value_text(sheet, values->total[index]),
			    share_text(sheet, values->total[index])},
		.indent = page_indent(sheet->page, node->depth),
	};
	if (node->function.index == NO_INDEX)
		line.remark = (struct short_text){CUT_NAME};
	else
		line.function = &sheet->page->profile->functions.items[node->function.index];
	if (node->inlined)
		line.remark = inlined_remark;
	return line;
}

static void tree_table(const struct sheet *sheet)
{
	static const char *const titles[] = {"self", "total", "share"};
	const struct path_tree *tree = &sheet->views->tree;
	AUTO(path_values_release)
	struct path_values values =
		path_tree_values(tree, &sheet->views->stacks->weights, sheet->metric);
	uint64_t least = (uint64_t)(sheet->page->options->least_path_share * (double)sheet->whole);
	size_t limit = sheet->page->options->top_paths;
	AUTO(vec_release)
	path_list shown = path_tree_heaviest(tree, &values, sheet->whole, MAX(least, 1),
					     limit ? limit : page_row_limit(sheet->page));
	path_tree_walk(tree, &shown);

	AUTO(vec_release) line_list lines = {0};
	uint64_t left_out_value = sheet->whole;
	VEC_FOREACH(node, &shown) {
		VEC_PUSH(&lines, tree_line(sheet, &values, *node));
		left_out_value -= values.self[*node];
	}
	size_t path_count = 0;
	for (size_t i = 0; i < tree->nodes.count; i++)
		path_count += values.total[i] > 0;
	if (lines.count > 0)
		page_lines(sheet->page, titles, ARRAY_LENGTH(titles), &lines);
	end_table(sheet, path_count - lines.count, "path", left_out_value);
}

static char *describe_matches(const struct page *page, const struct closeup *closeup)
{
	size_t count = closeup->functions.count;
	size_t listed = page->options->top ? MIN(count, LISTED_MATCHES) : count;
	AUTO(buffer_release) struct buffer text = {0};
	if (count > 1)
		buffer_printf(&text, "the %s functions that match '%s' (", text_count(count).text,
			      closeup->pattern);
	for (size_t i = 0; i < listed; i++) {
		const struct function *function =
			&page->profile->functions.items[closeup->functions.items[i].index];
		AUTO(memory_release)
		char *name = layout_name(function->name,
					 page->options->wide ? SIZE_MAX : HEADING_NAME_WIDTH);
		buffer_printf(&text, "%s%s", i ? ", " : "", name);
	}
	if (count > 1)
		buffer_puts(&text, listed < count ? ", ...)" : ")");
	return string_copy(buffer_text(&text));
}

static void closeup_heading(const struct sheet *sheet, const char *title,
			    const struct closeup *closeup)
{
	const struct metric *metric = &sheet->page->profile->metrics.items[sheet->metric.index];
	const struct usage *usage = usage_at(&closeup->whole, 0, sheet->metric);
	AUTO(memory_release) char *subject = describe_matches(sheet->page, closeup);
	layout_paragraph(sheet->page->out, "%s of %s: %s (%s) in total, %s (%s) self", title,
			 subject, layout_value(metric, usage->total.value).text,
			 layout_percent(report_share(usage->total.value, sheet->whole)).text,
			 layout_value(metric, usage->self.value).text,
			 layout_percent(report_share(usage->self.value, sheet->whole)).text);
}

/// A count sees the stub through which a library is called, where the reader wants its callers.
static void point_past_stub(const struct sheet *sheet, const struct selection *callers)
{
	VEC_FOREACH(row, &callers->rows) {
		if (!text_ends_with(row->name, PLT_SUFFIX))
			continue;
		AUTO(memory_release) char *name = name_without_parameters(row->name);
		layout_paragraph(
			sheet->page->out,
			"Calls from another module pass through a stub. To see who made them: --callers '%s'",
			name);
		buffer_puts(sheet->page->out, "\n");
		return;
	}
}

static void neighbour_table(const struct sheet *sheet, const struct closeup *closeup,
			    enum key_kind kind)
{
	const char *noun = kind == KEYS_CALLERS ? "caller" : "callee";
	closeup_heading(sheet, kind == KEYS_CALLERS ? "Callers" : "Callees", closeup);
	AUTO(selection_release)
	struct selection selection = select_rows(sheet, &closeup->rows, kind, true);
	if (selection.rows.count == 0)
		buffer_printf(sheet->page->out, "No %s was seen.\n\n", noun);
	function_table(sheet, &selection, kind, noun);
	if (kind == KEYS_CALLERS)
		point_past_stub(sheet, &selection);
}

void page_views(const struct page *page, const struct views *views)
{
	struct metric_id metric = page->options->metric;
	const struct metric_sums *sums = &views->stacks->sums[metric.index];
	const struct sheet sheet = {page, views, metric,
				    sums[0].kept.value +
					    (page->options->is_net ? sums[1].kept.value : 0)};
	const struct view_request *request = &views->request;
	if (sheet.whole == 0)
		return;
	if (!view_request_is_set(request))
		flat_table(&sheet, &views->functions, KEYS_FUNCTIONS, "function");
	if (request->tree)
		tree_table(&sheet);
	if (request->modules)
		module_table(&sheet);
	if (request->lines)
		flat_table(&sheet, &views->lines, KEYS_FRAMES, "line");
	if (request->threads)
		thread_tables(&sheet);
	if (request->callers)
		neighbour_table(&sheet, &views->callers, KEYS_CALLERS);
	if (request->callees)
		neighbour_table(&sheet, &views->callees, KEYS_FUNCTIONS);
	if (request->source) {
		closeup_heading(&sheet, "Source", &views->source);
		page_annotation(page, &views->source, sheet.whole);
	}
	if (request->disassembly) {
		closeup_heading(&sheet, "Instructions", &views->disassembly);
		page_disassembly(page, views, sheet.whole);
	}
}
