#include <string.h>
#include <sys/param.h>

#include "analysis/cost_set.h"
#include "base/table.h"
#include "profile/imported.h"
#include "profile/ranks.h"
#include "report/layout.h"
#include "report/processes.h"
#include "report/remarks.h"
#include "report/sampling_caveats.h"
#include "report/simulation_text.h"
#include "report/trace/rows.h"
#include "report/view_rows.h"
#include "report/view_tables.h"

enum {
	/// Unless the user says how many rows.
	LISTED_PARTS = 5,
	NAME_WIDTH = 40,
};

static void tell_run(const struct page *page, const struct views *views, size_t process_count)
{
	AUTO(memory_release)
	char *amount =
		describe_recorded(views->stacks, page->options->metric, page->options->is_net);
	AUTO(buffer_release) struct buffer details = {0};
	buffer_puts(&details, amount);
	if (views->threads.count > process_count)
		buffer_printf(&details, " in %s threads", text_count(views->threads.count).text);
	if (process_count > 1)
		buffer_printf(&details, " %s %s processes",
			      views->threads.count > process_count ? "of" : "in",
			      text_count(process_count).text);
	page_heading(page, buffer_text(&details));
}

static void add_thread_row(struct table *table, const struct page *page,
			   const struct thread_view *view, uint64_t whole)
{
	const struct thread *thread = &page->profile->threads.items[view->thread.index];
	uint64_t value = view->sums[page->options->metric.index].value;
	table_add_cell(table, "%s", text_count(value).text);
	table_add_cell(table, "%s", layout_percent(report_share(value, whole)).text);
	table_add_cell(table, "%u", thread->pid);
	table_add_cell(table, "%u", thread->tid);
	AUTO(buffer_release) struct buffer name = {0};
	buffer_puts(&name, thread->program);
	if (*thread->name && !text_starts_with(thread->program, thread->name))
		buffer_printf(&name, " (%s)", thread->name);
	uint32_t rank = profile_thread_rank(page->profile, view->thread);
	if (rank != NO_INDEX)
		buffer_printf(&name, " in rank %u", rank);
	table_add_cell(table, "%s", buffer_text(&name));
}

/// A row for each thread, of whatever process.
static void list_threads(const struct page *page, const struct views *views)
{
	struct metric_id metric = page->options->metric;
	uint64_t whole = views->stacks->sums[metric.index].recorded.value;
	AUTO(vec_release) thread_view_list threads = view_threads(views, metric);
	if (threads.count < 2)
		return;

	AUTO(table_release) struct table table = {0};
	const char *const titles[] = {"self", "share", "process", "thread"};
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
		table_add_column(&table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){"program", TABLE_LEFT,
						       page->options->wide ? 0 : NAME_WIDTH});
	size_t shown =
		MIN(threads.count, page->options->has_top ? page_row_limit(page) : LISTED_PARTS);
	uint64_t left_out = whole;
	for (size_t i = 0; i < shown; i++) {
		add_thread_row(&table, page, &threads.items[i], whole);
		left_out -= threads.items[i].sums[metric.index].value;
	}
	table_render(&table, page->out);
	page_note_left_out(page, threads.count - shown, "thread", report_share(left_out, whole));
	buffer_puts(page->out, "\n");
}

static void tell_caveats(const struct page *page, const struct stack_set *stacks, bool has_paths)
{
	const struct metric_sums *sums = &stacks->sums[page->options->metric.index];
	page_run_caveats(page);
	if (has_paths)
		layout_paragraph(
			page->out,
			"note: a %s has calls but no stacks, so the paths are estimated%s, as if all calls of a function were alike; each function's own cost is exact",
			profile_noun(page->profile),
			profile_is_imported(page->profile) ? " and only approximate" : "");
	VEC_FOREACH(pattern, &stacks->idle_patterns)
		layout_paragraph(page->out, "warning: no function matches '%s'", *pattern);
	if (sums->recorded.value == 0)
		layout_paragraph(page->out, "warning: no %s were counted",
				 page->profile->metrics.items[page->options->metric.index].name);
	page_unresolved(page, sums);
}

void report_count_text(const struct views *views, const struct report_options *options,
		       struct buffer *out)
{
	const struct stack_set *stacks = views->stacks;
	AUTO(memory_release) char *folder = realpath(".", NULL);
	struct page page = {&stacks->profile, NULL, options, folder, out};
	AUTO(process_list_release) process_list processes = views_processes(views);

	tell_run(&page, views, processes.count);
	page_counted_parts(&page);
	if (profile_is_imported(page.profile))
		page_other_metrics(&page, stacks);
	buffer_puts(out, "\n");
	page_views(&page, views);
	if (!view_request_is_set(&views->request) && profile_has_simulation(page.profile)) {
		page_simulated_functions(&page, views);
		page_simulated_totals(&page, views);
	}
	if (!view_request_is_set(&views->request))
		list_threads(&page, views);
	tell_caveats(&page, stacks, views->request.tree);
	page_end(&page);
}

void report_count_caveats(const struct stack_set *stacks, struct metric_id metric, bool has_paths,
			  struct buffer *out)
{
	struct report_options options = {.top = 1, .metric = metric};
	tell_caveats(&(struct page){&stacks->profile, NULL, &options, NULL, out}, stacks,
		     has_paths);
}
