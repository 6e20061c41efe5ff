#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "base/table.h"
#include "profile/imported.h"
#include "report/causal/causal_causes.h"
#include "report/causal/causal_report.h"
#include "report/causal/causal_words.h"
#include "report/layout.h"
#include "report/remarks.h"

enum {
	FUNCTION_WIDTH = 36,
	/// Fewer are those of starting up.
	LEAST_TELLING_SAMPLES = 100,
};

/// A smaller part of the samples outside the scope, or of the time blocked, is not worth a line.
#define NOTABLE_SHARE 0.05
#define HARMFUL_UNSLOWED_SHARE 0.1
#define LEAST_TELLING_NS (100.0 * NS_PER_MS)
#define LEAST_BLOCKED_SHARE 0.005

struct busy_point {
	struct point_id point;
	/// Falls as the visits rise.
	uint64_t rank;
};

struct causal_page {
	struct page page;
	const struct causal_runs *runs;
	struct curves curves;
	struct empty_cause cause;
	size_t hidden_rows;
};

static void causal_page_release(struct causal_page *causal)
{
	curves_release(&causal->curves);
	empty_cause_release(&causal->cause);
}

static void add_columns(struct table *table, const char *const *titles, size_t number_count,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_add_column(table,
				 (struct table_column){.title = titles[i],
						       .alignment = i < number_count ? TABLE_RIGHT
										     : TABLE_LEFT});
}

/// Coz knows no functions.
static const char *function_title(const struct page *page)
{
	return profile_is_coz(page->profile) ? "" : "function";
}

static void add_place(const struct page *page, struct table *table, struct curve_subject subject)
{
	const struct frame *frame = &page->profile->frames.items[subject.line.index];
	const struct function *function = &page->profile->functions.items[frame->function.index];
	AUTO(memory_release) char *name = subject_name(page, subject);
	AUTO(memory_release)
	char *other = subject.is_function || frame->line == 0
			      ? subject_source(page, subject)
			      : layout_name(function->name,
					    page->options->wide ? SIZE_MAX : FUNCTION_WIDTH);
	AUTO(memory_release)
	char *fitted = layout_fit(other, page->options->wide ? SIZE_MAX : FUNCTION_WIDTH);
	table_add_cell(table, "%s", name);
	table_add_cell(table, "%s", profile_is_coz(page->profile) ? "" : fitted);
}

static void add_curve(const struct page *page, struct table *table, const struct curve *curve)
{
	enum point_kind kind = page->profile->experiments.points.items[curve->point.index].kind;
	// The table gives the change in what the point measures.
	struct estimate change = estimate_times(gain_as_effect(curve->headline.gain, kind),
						kind == POINT_THROUGHPUT ? 100 : -100);
	if (curve->withheld) {
		table_add_cell(table, "-");
		table_add_cell(table, "withheld");
		table_add_cell(table, "%s", withheld_name(curve->withheld));
	} else {
		table_add_cell(table, "%.0f%%", 100 * curve->headline.speedup);
		table_add_cell(table, "%+.1f%%", change.value);
		if (isfinite(change.low) && isfinite(change.high))
			table_add_cell(table, "%.1f to %.1f", change.low, change.high);
		else
			table_add_cell(table, "unknown");
	}
	table_add_cell(table, "%s", layout_percent(curve->cpu_share).text);
	table_add_cell(table, "%s", text_count(curve->samples).text);
	add_place(page, table, curve->subject);
}

/// Keeps the order of those that have gains. The others follow, the busiest first.
static int compare_rows(const void *left_item, const void *right_item)
{
	const struct curve *left = *(const struct curve *const *)left_item;
	const struct curve *right = *(const struct curve *const *)right_item;
	bool go_by_samples = left->withheld && right->withheld && left->samples != right->samples;
	return go_by_samples ? COMPARE(right->samples, left->samples) : COMPARE(left, right);
}

static void show_curves(struct causal_page *causal, struct point_id point, const curve_list *curves)
{
	const struct page *page = &causal->page;
	bool of_functions = curves->count > 0 && curves->items[0].subject.is_function;
	const char *const titles[] = {
		"cut",
		point_measure(page->profile->experiments.points.items[point.index].kind),
		"95% interval",
		"cpu",
		"samples",
		of_functions ? "function" : "line",
		of_functions ? "source" : function_title(page)};
	AUTO(table_release) struct table table = {0};
	add_columns(&table, titles, ARRAY_LENGTH(titles) - 2, ARRAY_LENGTH(titles));
	AUTO(vec_release) VEC(const struct curve *) rows = {0};
	VEC_FOREACH(curve, curves)
		if (curve->point.index == point.index)
			VEC_PUSH(&rows, curve);
	VEC_SORT(&rows, compare_rows);
	if (rows.count == 0)
		return;
	size_t shown_count = MIN(rows.count, page_row_limit(page));
	for (size_t i = 0; i < shown_count; i++)
		add_curve(page, &table, rows.items[i]);
	causal->hidden_rows += rows.count - shown_count;
	buffer_puts(page->out, "\n");
	table_render(&table, page->out);
}

/// Explains each reason for which the point or some of its curves are withheld. Returns whether it
/// has any gain.
static bool tell_withheld(const struct causal_page *causal, struct point_id point)
{
	bool is_reason[WITHHELD_COUNT] = {0};
	VEC_FOREACH(curve, &causal->curves.lines)
		is_reason[curve->withheld] |= curve->point.index == point.index;
	VEC_FOREACH(curve, &causal->curves.functions)
		is_reason[curve->withheld] |= curve->point.index == point.index;
	bool has_gain = is_reason[WITHHELD_NOT];
	is_reason[causal->curves.points.items[point.index].withheld] = true;
	for (enum withheld reason = WITHHELD_NOT + 1; reason < WITHHELD_COUNT; reason++)
		if (is_reason[reason])
			layout_paragraph(causal->page.out, "  withheld%s (%s): %s",
					 has_gain ? " in some rows" : "", withheld_name(reason),
					 withheld_explanation(reason));
	return has_gain;
}

static void show_point(struct causal_page *causal, struct point_id point)
{
	const struct curves *curves = &causal->curves;
	page_point_pace(&causal->page, causal->runs, curves, point);
	if (!causal->cause.name && tell_withheld(causal, point)) {
		page_point_answer(&causal->page, curves, point);
		show_curves(causal, point, &curves->lines);
		show_curves(causal, point, &curves->functions);
	}
	buffer_puts(causal->page.out, "\n");
}

/// Shows the points with the most visits first.
static void show_points(struct causal_page *causal)
{
	AUTO(vec_release) VEC(struct busy_point) order = {0};
	for (uint32_t i = 0; i < causal->curves.points.count; i++)
		VEC_PUSH(&order, (struct busy_point){{i}, ~causal->curves.points.items[i].visits});
	VEC_SORT_BY(&order, rank);
	for (size_t i = 0; i < order.count; i++)
		if (i < page_row_limit(&causal->page))
			show_point(causal, order.items[i].point);
		else
			causal->hidden_rows++;
}

/// For a profile without gains: the lines that an experiment would be made on.
static void show_busy_lines(struct causal_page *causal)
{
	const struct page *page = &causal->page;
	AUTO(vec_release) line_samples_list lines = causal_runs_busy_lines(causal->runs);
	if (lines.count == 0)
		return;
	const char *const titles[] = {"cpu", "samples", "line", function_title(page)};
	AUTO(table_release) struct table table = {0};
	add_columns(&table, titles, ARRAY_LENGTH(titles) - 2, ARRAY_LENGTH(titles));
	size_t shown_count = MIN(lines.count, page_row_limit(page));
	for (size_t i = 0; i < shown_count; i++) {
		table_add_cell(&table, "%s",
			       layout_percent((double)lines.items[i].samples /
					      (double)causal->curves.samples)
				       .text);
		table_add_cell(&table, "%s", text_count(lines.items[i].samples).text);
		add_place(page, &table, (struct curve_subject){.line = lines.items[i].line});
	}
	causal->hidden_rows += lines.count - shown_count;
	table_render(&table, page->out);
	buffer_puts(page->out, "\n");
}

static void show_blocked(struct causal_page *causal)
{
	const struct page *page = &causal->page;
	AUTO(vec_release) line_samples_list lines = causal_runs_blocked_lines(causal->runs, NULL);
	double watched_ns = (double)page_run_count(page, FACT_WATCHED_NS);
	static const char *const titles[] = {"blocked", "threads", "line", "function"};
	AUTO(table_release) struct table table = {0};
	add_columns(&table, titles, ARRAY_LENGTH(titles) - 2, ARRAY_LENGTH(titles));
	size_t row_count = 0;
	VEC_FOREACH(line, &lines) {
		double threads = (double)line->time_ns / watched_ns;
		if (row_count == page_row_limit(page) ||
		    (page->options->top && threads < LEAST_BLOCKED_SHARE)) {
			causal->hidden_rows++;
			continue;
		}
		row_count++;
		table_add_cell(&table, "%s", text_duration((double)line->time_ns).text);
		table_add_cell(&table, "%.2f", threads);
		add_place(page, &table, (struct curve_subject){.line = line->line});
	}
	if (row_count == 0)
		return;
	layout_paragraph(page->out, "Blocked in a sleep, a wait or I/O, during %s at full speed:",
			 text_duration(watched_ns).text);
	table_render(&table, page->out);
	buffer_puts(page->out, "\n");
}

static void show_heading(const struct causal_page *causal)
{
	const struct page *page = &causal->page;
	uint64_t visits = 0;
	VEC_FOREACH(point, &causal->curves.points)
		visits += point->visits;
	uint64_t run_count = page_run_count(page, FACT_RUN_COUNT);
	uint64_t samples = page_run_count(page, FACT_SAMPLES_IN_SCOPE);
	uint64_t experiments = causal_runs_count_experiments(causal->runs);
	AUTO(memory_release)
	char *details = string_format("%s run%s, %s visit%s, %s sample%s in scope, %s experiment%s",
				      text_count(run_count).text, text_plural(run_count),
				      text_count(visits).text, text_plural(visits),
				      text_count(samples).text, text_plural(samples),
				      text_count(experiments).text, text_plural(experiments));
	page_heading(page, details);
	buffer_puts(page->out, "\n");
}

static void tell_of_other_samples(const struct page *page)
{
	static const struct {
		const char *fact_name;
		const char *place;
	} others[] = {
		{FACT_SAMPLES_OUT_OF_SCOPE, "outside the scope, which -b and -s widen"},
		{FACT_SAMPLES_IN_KERNEL, "in the kernel, and counts for no line"},
		{FACT_SAMPLES_UNRESOLVED,
		 "on stacks that could not be followed to a line, or ran before the lines were read"},
	};
	double all = (double)page_run_count(page, FACT_SAMPLES_IN_SCOPE);
	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		all += (double)page_run_count(page, others[i].fact_name);
	for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
		double share = (double)page_run_count(page, others[i].fact_name) / all;
		if (share >= NOTABLE_SHARE && all >= LEAST_TELLING_SAMPLES)
			layout_paragraph(page->out, "note: %s of the CPU time is %s",
					 layout_percent(share).text, others[i].place);
	}
}

static void warn_of_unslowed_time(const struct page *page)
{
	double unslowed_ns = (double)page_run_count(page, FACT_UNSLOWED_NS);
	double share = unslowed_ns / (double)page_run_count(page, FACT_CPU_NS);
	if (share >= HARMFUL_UNSLOWED_SHARE && unslowed_ns >= LEAST_TELLING_NS)
		layout_paragraph(
			page->out,
			"warning: %s of the CPU time could not be slowed, as happens in very "
			"short-lived threads and processes; gains may be too high",
			layout_percent(share).text);
}

static void show_caveats(const struct causal_page *causal)
{
	const struct page *page = &causal->page;
	page_run_caveats(page);
	const struct counted_caveat caveats[] = {
		{page_run_count(page, FACT_LOST_VISITS), "warning", "visit",
		 "went to points beyond the limit on their number", "use fewer names"},
		{causal->cause.name ? 0 : causal->curves.untried_lines, "note", "line",
		 "had too few samples for an experiment", NULL},
	};
	page_counted_caveats(page, caveats, ARRAY_LENGTH(caveats));
	if (!causal->cause.name)
		warn_of_unslowed_time(page);
	tell_of_other_samples(page);
	if (!causal->cause.name && !page_run_count(page, FACT_SETTLED) &&
	    !profile_is_coz(page->profile))
		layout_paragraph(page->out, "note: the ranking is not settled; another run adds to "
					    "these, and narrows the intervals");
	AUTO(memory_release) char *way = page_way_to_all_rows(page);
	if (causal->hidden_rows)
		layout_paragraph(page->out, "%s more row%s: %s",
				 text_count(causal->hidden_rows).text,
				 text_plural(causal->hidden_rows), way);
}

void report_causal_text(const struct causal_runs *runs, const struct report_options *options,
			struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	AUTO(causal_page_release)
	struct causal_page causal = {
		.page = {.profile = &runs->profile,
			 .options = options,
			 .folder = folder,
			 .out = out},
		.runs = runs,
		.curves = curves_compute(&runs->profile),
	};
	causal.cause = empty_cause_find(&runs->profile, &causal.curves);
	show_heading(&causal);
	// A point that was given up has only some of its visits.
	if (!causal.cause.name || !page_run_count(&causal.page, FACT_HAS_FAILED_POINT))
		show_points(&causal);
	if (causal.cause.name) {
		layout_paragraph(out, "No gains to show: %s", causal.cause.explanation->message);
		if (causal.cause.explanation->hint)
			page_hint(&causal.page, causal.cause.explanation->hint);
		buffer_puts(out, "\n");
		show_busy_lines(&causal);
	}
	show_blocked(&causal);
	show_caveats(&causal);
	page_end(&causal.page);
}

void page_causal_caveats(const struct page *page, const struct causal_runs *runs,
			 const struct curves *curves)
{
	struct causal_page causal = {*page, runs, *curves,
				     .cause = empty_cause_find(&runs->profile, curves)};
	for (struct point_id point = {0};
	     !causal.cause.name && point.index < MIN(curves->points.count, page_row_limit(page));
	     point.index++)
		tell_withheld(&causal, point);
	show_caveats(&causal);
	empty_cause_release(&causal.cause);
}
