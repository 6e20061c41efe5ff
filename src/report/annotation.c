#include "report/annotation.h"

#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/table.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/source_text.h"
#include "report/trace/rows.h"

enum {
	CONTEXT_LINES = 3,
	/// A gap of at most this many lines is shown rather than skipped.
	BRIDGED_LINES = 8,
	TAB_WIDTH = 4,
	TEXT_WIDTH = 64,
};

static int compare_places(const void *left, const void *right)
{
	const struct frame *a = ((const struct annotated_line *)left)->frame;
	const struct frame *b = ((const struct annotated_line *)right)->frame;
	int order = strcmp(a->file, b->file);
	return order ? order : COMPARE(a->line, b->line);
}

annotated_line_list annotated_lines(const struct profile *profile, const struct closeup *source)
{
	annotated_line_list lines = {0};
	for (size_t row = 0; row < source->rows.keys.count; row++)
		VEC_PUSH(&lines, (struct annotated_line){
					 &profile->frames.items[source->rows.keys.items[row]],
					 usage_at(&source->rows, row, (struct metric_id){0}),
				 });
	VEC_SORT(&lines, compare_places);
	return lines;
}

size_t annotated_file_length(const annotated_line_list *lines, size_t first)
{
	const char *file = lines->items[first].frame->file;
	size_t end = first + 1;
	while (end < lines->count && strcmp(lines->items[end].frame->file, file) == 0)
		end++;
	return end - first;
}

/// The table of one file.
struct listing {
	const struct page *page;
	uint64_t whole;
	struct source_text text;
	struct table table;
	/// The last line that was added.
	uint64_t line;
};

static void listing_release(struct listing *listing)
{
	source_text_release(&listing->text);
	table_release(&listing->table);
}

static void add_text(struct table *table, const char *text)
{
	AUTO(buffer_release) struct buffer spaced = {0};
	for (; *text; text++) {
		if (*text == '\t')
			buffer_printf(&spaced, "%*s", TAB_WIDTH - (int)(spaced.size % TAB_WIDTH),
				      "");
		else
			buffer_u8(&spaced, *text);
	}
	table_add_cell(table, "%s", buffer_text(&spaced));
}

static void add_usage(struct listing *listing, struct usage usage)
{
	const struct page *page = listing->page;
	const struct metric *metric = &page->profile->metrics.items[page->options->metric.index];
	const uint64_t values[] = {usage.self.value, usage.total.value};
	for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
		double share = report_share(values[i], listing->whole);
		table_add_cell(&listing->table, "%s",
			       values[i] ? layout_value(metric, values[i]).text : "");
		table_add_cell(&listing->table, "%s", values[i] ? layout_percent(share).text : "");
	}
}

static void add_remark(struct listing *listing, struct usage usage, const char *remark)
{
	add_usage(listing, usage);
	table_add_cell(&listing->table, "%s", "");
	table_add_cell(&listing->table, "%s", remark);
}

static void add_line(struct listing *listing, uint32_t line, struct usage usage)
{
	const char *text = source_text_line(&listing->text, line);
	add_usage(listing, usage);
	table_add_cell(&listing->table, "%u", line);
	add_text(&listing->table, text ? text : "");
	listing->line = line;
}

/// Adds those of the lines from `first` to `last` that the file has and the table has not passed.
static void add_context(struct listing *listing, int64_t first, uint64_t last)
{
	int64_t next = (int64_t)listing->line + 1;
	last = MIN(last, listing->text.lines.count);
	if (listing->line > 0 && first <= next + BRIDGED_LINES)
		first = next;
	else if (listing->line > 0 && first <= (int64_t)last)
		add_remark(listing, (struct usage){0}, "...");
	for (uint64_t line = MAX(first, next); line <= last; line++)
		add_line(listing, line, (struct usage){0});
}

static void add_annotated(struct listing *listing, const struct annotated_line *annotated,
			  uint64_t next_line)
{
	const struct frame *frame = annotated->frame;
	struct usage usage = annotated->usages[listing->page->options->metric.index];
	if (frame->line == 0) {
		add_remark(listing, usage, "(at no line)");
		return;
	}
	const struct function *function =
		&listing->page->profile->functions.items[frame->function.index];
	int64_t first = (int64_t)frame->line - CONTEXT_LINES;
	if (strcmp(function->file, frame->file) == 0 && function->line > listing->line &&
	    function->line <= frame->line) {
		first = MAX(first, (int64_t)function->line);
		if (function->line < frame->line)
			add_context(listing, function->line, function->line);
	}
	add_context(listing, first, frame->line - 1);
	add_line(listing, frame->line, usage);
	add_context(listing, 0, MIN((uint64_t)frame->line + CONTEXT_LINES, next_line - 1));
}

static void list_file(const struct page *page, const struct annotated_line *lines, size_t count,
		      uint64_t whole)
{
	AUTO(listing_release)
	struct listing listing = {page, whole,
				  .text = source_text_read(page->profile, lines[0].frame,
							   page->options->source_folders)};
	const char *const titles[] = {"self", "share", "total", "share", "line"};
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
		table_add_column(&listing.table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	table_add_column(
		&listing.table,
		(struct table_column){"text", TABLE_LEFT, page->options->wide ? 0 : TEXT_WIDTH});
	for (size_t i = 0; i < count; i++)
		add_annotated(&listing, &lines[i],
			      i + 1 < count ? lines[i + 1].frame->line : UINT64_MAX);

	const char *path = path_relative_to(lines[0].frame->file, page->folder);
	layout_paragraph(page->out, "%s", path);
	table_render(&listing.table, page->out);
	if (listing.text.problem)
		layout_paragraph(page->out, "%s: %s: %s",
				 listing.text.has_only_moved ? "note" : "warning", path,
				 listing.text.problem);
	if (listing.text.problem && !listing.text.has_only_moved)
		page_hint(
			page,
			listing.text.lines.count
				? "build and measure again, or put back the file that was built"
				: "the figures hold; for the text, name the source's folder with --source-dir");
	buffer_puts(page->out, "\n");
}

static void tell_no_lines(const struct page *page, const struct annotated_line *unplaced,
			  uint64_t whole)
{
	uint64_t value = unplaced->usages[page->options->metric.index].total.value;
	layout_paragraph(page->out, "note: %s of the whole is in code that has no source lines",
			 layout_percent(report_share(value, whole)).text);
	page_hint(page, "build with -g, or install the debug files, and measure again");
	buffer_puts(page->out, "\n");
}

void page_annotation(const struct page *page, const struct closeup *source, uint64_t whole)
{
	AUTO(vec_release) annotated_line_list lines = annotated_lines(page->profile, source);
	for (size_t first = 0; first < lines.count;) {
		size_t count = annotated_file_length(&lines, first);
		if (*lines.items[first].frame->file)
			list_file(page, &lines.items[first], count, whole);
		else
			tell_no_lines(page, &lines.items[first], whole);
		first += count;
	}
}
