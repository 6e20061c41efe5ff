#include "report/tables.h"

#include <sys/param.h>

#include "report/layout.h"
#include "report/remarks.h"
#include "report/rows.h"

static const struct short_text no_value = {"-"};

static struct short_text timed(const struct call_stats *stats, double duration_ns)
{
	return stats->timed_calls ? text_duration(duration_ns) : no_value;
}

static struct line flat_line(const struct report_row *row, uint64_t whole_ns)
{
	const struct call_stats *stats = &row->stats;
	double share = report_share(stats->self_ns, whole_ns);
	return (struct line){
		.numbers =
			{
				row->patched ? text_count(call_stats_calls(stats)) : no_value,
				timed(stats, (double)stats->total_ns),
				timed(stats, call_stats_mean_ns(stats)),
				timed(stats, (double)stats->worst_ns),
				timed(stats, (double)stats->self_ns),
				stats->timed_calls ? layout_percent(share) : no_value,
				row->has_prediction ? layout_percent(row->predicted_share)
						    : no_value,
			},
		.function = row->function,
	};
}

static void flat_table(const struct page *page, const call_stats_list *functions, uint64_t whole_ns)
{
	// The measured and the predicted share stand side by side, next to the name.
	static const char *const titles[] = {"calls", "total", "mean", "worst",
					     "self",  "share", "pred."};
	AUTO(vec_release)
	report_row_list rows = report_rows(page->profile, functions, page->options->order);
	AUTO(vec_release) line_list lines = {0};
	bool any_prediction = false;
	size_t left_out = 0;
	uint64_t left_out_ns = 0;
	VEC_FOREACH(row, &rows) {
		if (page->options->top && call_stats_calls(&row->stats) == 0)
			continue;
		if (lines.count < page_row_limit(page)) {
			VEC_PUSH(&lines, flat_line(row, whole_ns));
			any_prediction |= row->has_prediction;
		} else {
			left_out++;
			left_out_ns += row->stats.self_ns;
		}
	}
	if (lines.count == 0)
		return;
	page_lines(page, titles, ARRAY_LENGTH(titles) - !any_prediction, &lines);
	page_note_left_out(page, left_out, "function", report_share(left_out_ns, whole_ns));
	buffer_puts(page->out, "\n");
}

void page_flat_table(const struct page *page)
{
	flat_table(page, &page->summary->functions, page->summary->traced_ns);
}

char *thread_title(const struct profile *profile, struct thread_id id)
{
	const char *name = profile_thread_name(profile, id);
	uint32_t tid = profile->threads.items[id.index].tid;
	return *name ? string_format("%u (%s)", tid, name) : string_format("%u", tid);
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
	flat_table(page, &sums->functions, sums->traced_ns);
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
				text_count(node->calls),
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
