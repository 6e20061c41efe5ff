#include "report/trace/tables.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "profile/facts.h"
#include "profile/ranks.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/coverage.h"
#include "report/trace/rows.h"

static const struct short_text no_value = {"-"};

static struct short_text timed(const struct call_stats *stats, double duration_ns)
{
	return stats->timed_calls ? text_duration(duration_ns) : no_value;
}

/// A count that lacks the calls of a part of the run has a plus sign.
static struct short_text count_of(uint64_t calls, bool is_partial)
{
	struct short_text count = text_count(calls);
	if (is_partial)
		strncat(count.text, "+", sizeof(count.text) - strlen(count.text) - 1);
	return count;
}

/// So has a sum of times that lacks the calls which were only counted.
static struct short_text sum_of(const struct report_row *row, uint64_t duration_ns)
{
	struct short_text sum = timed(&row->stats, (double)duration_ns);
	if (row->is_muted && row->stats.timed_calls)
		strncat(sum.text, "+", sizeof(sum.text) - strlen(sum.text) - 1);
	return sum;
}

enum column {
	COLUMN_CALLS,
	COLUMN_TOTAL,
	COLUMN_MEAN,
	COLUMN_WORST,
	COLUMN_SELF,
	COLUMN_PERIOD,
	COLUMN_SHARE,
	COLUMN_CPU,
	COLUMN_PREDICTED,
	COLUMN_COUNT,
};

static const char *const column_titles[COLUMN_COUNT] = {
	"calls", "total", "mean", "worst", "self", "traced", "share", "cpu", "pred.",
};

/// What the shares of a table are of. `cpu_ns` is 0 for a table without samples.
struct wholes {
	uint64_t traced_ns;
	uint64_t cpu_ns;
};

static struct short_text cell(const struct report_row *row, enum column column,
			      struct wholes wholes)
{
	const struct call_stats *stats = &row->stats;
	switch (column) {
	case COLUMN_CALLS:
		return row->patched ? count_of(call_stats_calls(stats),
					       row->is_partial || row->lacks_files)
				    : no_value;
	case COLUMN_TOTAL:
		return sum_of(row, stats->total_ns);
	case COLUMN_MEAN:
		return timed(stats, call_stats_mean_ns(stats));
	case COLUMN_WORST:
		return timed(stats, (double)stats->worst_ns);
	case COLUMN_SELF:
		return sum_of(row, stats->self_ns);
	case COLUMN_PERIOD:
		return coverage_period(row);
	case COLUMN_SHARE:
		return stats->timed_calls
			       ? layout_percent(report_share(stats->self_ns, wholes.traced_ns))
			       : no_value;
	case COLUMN_CPU:
		// A region's samples are those of the functions in it.
		return row->region
			       ? no_value
			       : layout_percent(report_share(stats->cpu_self_ns, wholes.cpu_ns));
	default:
		return row->has_prediction ? layout_percent(row->predicted_share) : no_value;
	}
}

/// The measured and the predicted share stand side by side, next to the name.
static bool shows_column(const struct page *page, const report_row_list *rows, enum column column,
			 struct wholes wholes)
{
	bool any_partial = false;
	bool any_prediction = false;
	VEC_FOREACH(row, rows) {
		any_partial |= row->is_partial;
		any_prediction |= row->has_prediction;
	}
	switch (column) {
	case COLUMN_WORST:
		return !any_partial || page->options->wide || page->options->order == ORDER_WORST;
	case COLUMN_PERIOD:
		return any_partial;
	case COLUMN_SHARE:
		return wholes.cpu_ns == 0;
	case COLUMN_CPU:
		return wholes.cpu_ns > 0;
	case COLUMN_PREDICTED:
		return any_prediction;
	default:
		return true;
	}
}

static void put_rows(const struct page *page, const report_row_list *rows, struct wholes wholes)
{
	AUTO(vec_release) line_list lines = {0};
	VEC_FOREACH(row, rows)
		VEC_PUSH(&lines, (struct line){.function = row->function});
	const char *titles[MAX_NUMBER_COLUMNS];
	size_t count = 0;
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		if (!shows_column(page, rows, column, wholes))
			continue;
		for (size_t i = 0; i < lines.count; i++)
			lines.items[i].numbers[count] = cell(&rows->items[i], column, wholes);
		titles[count++] = column_titles[column];
	}
	page_lines(page, titles, count, &lines);
}

static void explain_partial_rows(const struct page *page, const report_row_list *rows)
{
	bool any_partial = false;
	bool any_gaps = false;
	bool any_muted = false;
	VEC_FOREACH(row, rows) {
		any_partial |= row->is_partial || row->lacks_files;
		any_muted |= row->is_muted;
		any_gaps |= row->gaps > 0;
	}
	if (any_partial)
		buffer_printf(page->out,
			      "+ Calls and times are only of the period that was traced%s.\n",
			      any_gaps ? "; * it has gaps" : "");
	if (any_muted)
		buffer_puts(
			page->out,
			"+ A time is only of the first calls; the budget left the others counted.\n");
}

static bool is_users_region(const struct report_row *row)
{
	return row->region && strcmp(row->region, REGION_LABEL_ANNOTATED) == 0;
}

/// Tells of the user's own regions among the rows that were left out, since these have no CPU time.
static void note_regions_left_out(const struct page *page, const struct report_row *rows,
				  size_t count)
{
	size_t regions = 0;
	uint64_t longest_ns = 0;
	for (size_t i = 0; i < count; i++) {
		if (!is_users_region(&rows[i]))
			continue;
		regions++;
		longest_ns = MAX(longest_ns, rows[i].stats.total_ns);
	}
	if (regions > 0)
		layout_paragraph(
			page->out, "That includes %s annotated region%s, with a total of %s%s",
			text_count(regions).text, text_plural(regions), regions > 1 ? "up to " : "",
			text_duration((double)longest_ns).text);
}

struct prominence {
	struct wholes wholes;
	bool favours_named;
	bool favours_regions;
};

/// Self time that is not waiting is mostly that of untraced callees, which have rows of their own.
static uint64_t telling_self_ns(const struct call_stats *stats)
{
	const uint64_t callee_discount = 4;
	uint64_t waiting_ns = stats->total_ns - MIN(stats->cpu_total_ns, stats->total_ns);
	return MAX(MIN(waiting_ns, stats->self_ns), stats->self_ns / callee_discount);
}

static double prominence_of(const struct report_row *row, const struct prominence *scale)
{
	return fmax(report_share(row->stats.cpu_self_ns, scale->wholes.cpu_ns),
		    report_share(telling_self_ns(&row->stats), scale->wholes.traced_ns)) +
	       ((scale->favours_named && row->is_named) ||
		(scale->favours_regions && is_users_region(row)));
}

static int compare_prominence(const void *left, const void *right, void *scale)
{
	return COMPARE(prominence_of(right, scale), prominence_of(left, scale));
}

static int compare_cpu_time(const void *left, const void *right)
{
	const struct call_stats *a = &((const struct report_row *)left)->stats;
	const struct call_stats *b = &((const struct report_row *)right)->stats;
	return a->cpu_self_ns == b->cpu_self_ns ? COMPARE(b->self_ns, a->self_ns)
						: COMPARE(b->cpu_self_ns, a->cpu_self_ns);
}

/// Only CPU time compares traced functions with sampled ones. But one that mostly waits must get a
/// row too, and so must the few that a user has named or annotated.
static void order_by_cpu_time(report_row_list *rows, size_t limit, struct wholes wholes)
{
	size_t named = 0;
	size_t regions = 0;
	VEC_FOREACH(row, rows) {
		named += row->is_named;
		regions += is_users_region(row);
	}
	bool favours_named = named <= limit / 2;
	struct prominence scale = {wholes, favours_named,
				   regions + (favours_named ? named : 0) <= limit / 2};
	qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_prominence, &scale);
	qsort(rows->items, MIN(rows->count, limit), sizeof(*rows->items), compare_cpu_time);
}

static void flat_table(const struct page *page, const call_stats_list *functions,
		       struct wholes wholes)
{
	AUTO(vec_release)
	report_row_list rows = report_rows(page->profile, functions, page->options->order);
	size_t kept = 0;
	VEC_FOREACH(row, &rows)
		if (!page->options->top || call_stats_calls(&row->stats) > 0 ||
		    row->stats.cpu_self_ns > 0)
			rows.items[kept++] = *row;
	rows.count = kept;
	if (kept == 0)
		return;
	if (wholes.cpu_ns && page->options->order == ORDER_SELF)
		order_by_cpu_time(&rows, page_row_limit(page), wholes);

	rows.count = MIN(kept, page_row_limit(page));
	uint64_t left_out_ns = 0;
	for (size_t i = rows.count; i < kept; i++)
		left_out_ns += wholes.cpu_ns ? rows.items[i].stats.cpu_self_ns
					     : rows.items[i].stats.self_ns;
	put_rows(page, &rows, wholes);
	page_note_left_out(
		page, kept - rows.count, "function",
		report_share(left_out_ns, wholes.cpu_ns ? wholes.cpu_ns : wholes.traced_ns));
	note_regions_left_out(page, rows.items + rows.count, kept - rows.count);
	buffer_puts(page->out, "\n");
	explain_partial_rows(page, &rows);
}

void page_flat_table(const struct page *page)
{
	flat_table(page, &page->summary->functions,
		   (struct wholes){page->summary->traced_ns, page->summary->cpu_ns});
}

char *thread_title(const struct profile *profile, struct thread_id id)
{
	const char *name = profile_thread_name(profile, id);
	uint32_t tid = profile->threads.items[id.index].tid;
	uint32_t rank = profile_thread_rank(profile, id);
	AUTO(buffer_release) struct buffer title = {0};
	buffer_printf(&title, "%u", tid);
	if (*name)
		buffer_printf(&title, " (%s)", name);
	if (rank != NO_INDEX)
		buffer_printf(&title, " in rank %u", rank);
	return string_copy(buffer_text(&title));
}

static int compare_falling_time(const void *left, const void *right)
{
	const struct thread_summary *a = *(const struct thread_summary *const *)left;
	const struct thread_summary *b = *(const struct thread_summary *const *)right;
	return a->traced_ns == b->traced_ns ? COMPARE(a, b) : COMPARE(b->traced_ns, a->traced_ns);
}

static void thread_table(const struct page *page, const struct thread_summary *sums)
{
	struct thread_id id = {sums - page->summary->threads.items};
	const struct thread *thread = &page->profile->threads.items[id.index];
	AUTO(memory_release) char *title = thread_title(page->profile, id);
	layout_paragraph(page->out, "Thread %s of process %u (%s): %s call%s, %s", title,
			 thread->pid, thread->program, text_count(sums->calls).text,
			 text_plural(sums->calls), text_duration((double)sums->traced_ns).text);
	flat_table(page, &sums->functions, (struct wholes){.traced_ns = sums->traced_ns});
}

void page_thread_tables(const struct page *page)
{
	AUTO(vec_release) VEC(const struct thread_summary *) threads = {0};
	VEC_FOREACH(thread, &page->summary->threads)
		if (thread->calls > 0)
			VEC_PUSH(&threads, thread);
	if (threads.count == 0)
		return;
	VEC_SORT(&threads, compare_falling_time);

	size_t shown = MIN(threads.count, page_row_limit(page));
	uint64_t left_out_ns = page->summary->traced_ns;
	for (size_t i = 0; i < shown; i++) {
		thread_table(page, threads.items[i]);
		left_out_ns -= threads.items[i]->traced_ns;
	}
	if (shown == threads.count)
		return;
	page_note_left_out(page, threads.count - shown, "thread",
			   report_share(left_out_ns, page->summary->traced_ns));
	buffer_puts(page->out, "\n");
}

static struct line tree_line(const struct page *page, const struct call_node *node)
{
	struct line line = {
		.numbers =
			{
				count_of(node->calls,
					 function_is_partly_traced(page->profile, node->function)),
				text_duration((double)node->self_ns),
				text_duration((double)node->total_ns),
				layout_percent(
					report_share(node->total_ns, page->summary->traced_ns)),
			},
		.indent = page_indent(page, node->depth),
		.function = &page->profile->functions.items[node->function.index],
	};
	if (node->cut_calls)
		line.remark = (struct short_text){" [cut]"};
	return line;
}

static int compare_falling_total(const void *left, const void *right)
{
	const struct call_node *a = *(const struct call_node *const *)left;
	const struct call_node *b = *(const struct call_node *const *)right;
	return a->total_ns == b->total_ns ? COMPARE(a, b) : COMPARE(b->total_ns, a->total_ns);
}

void page_tree(const struct page *page)
{
	static const char *const titles[] = {"calls", "self", "total", "share"};
	const call_node_list *tree = &page->summary->tree;
	if (tree->count == 0)
		return;

	// The heaviest nodes form a tree, as a parent is no lighter than its child and precedes it.
	AUTO(vec_release) VEC(const struct call_node *) by_total = {0};
	for (size_t i = 0; i < tree->count; i++)
		VEC_PUSH(&by_total, &tree->items[i]);
	VEC_SORT(&by_total, compare_falling_total);
	const struct call_node *lightest =
		by_total.items[MIN(tree->count, page_row_limit(page)) - 1];

	AUTO(vec_release) line_list lines = {0};
	uint64_t left_out_ns = 0;
	VEC_FOREACH(node, tree) {
		if (compare_falling_total(&node, &lightest) <= 0)
			VEC_PUSH(&lines, tree_line(page, node));
		else
			left_out_ns += node->self_ns;
	}
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	page_note_left_out(page, tree->count - lines.count, "path",
			   report_share(left_out_ns, page->summary->traced_ns));
	buffer_puts(page->out, "\n");
}
