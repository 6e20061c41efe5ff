#include <math.h>

#include "profile/facts.h"
#include "profile/imported.h"
#include "report/layout.h"
#include "report/mpi/job_text.h"
#include "report/remarks.h"
#include "report/trace/caveats.h"
#include "report/trace/counters.h"
#include "report/trace/coverage.h"
#include "report/trace/openmp.h"
#include "report/trace/regions.h"
#include "report/trace/verdict.h"
#include "report/view_tables.h"

static void tell_run(const struct page *page)
{
	const struct summary *summary = page->summary;
	size_t threads = 0;
	VEC_FOREACH(thread, &summary->threads)
		threads += thread->calls > 0;
	uint64_t calls = summary_calls(summary);

	AUTO(buffer_release) struct buffer details = {0};
	buffer_printf(&details, "%s call%s", text_count(calls).text, text_plural(calls));
	if (threads > 1)
		buffer_printf(&details, " in %s threads", text_count(threads).text);
	buffer_printf(&details, ", %s traced", text_duration((double)summary->traced_ns).text);
	page_heading(page, buffer_text(&details));
}

static void tell_selection(const struct page *page, struct trace_counts counts)
{
	AUTO(buffer_release) struct buffer line = {0};
	buffer_printf(&line, "Functions: %s asked for",
		      text_count(counts.requested - counts.later).text);
	const char *selection = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SELECTION);
	if (selection)
		buffer_printf(&line, " (%s)", selection);
	if (counts.later > 0)
		buffer_printf(&line, " and %s more while it ran", text_count(counts.later).text);
	buffer_printf(&line, ", %s patched, %s hit", text_count(counts.patched).text,
		      text_count(counts.hit).text);
	layout_paragraph(page->out, "%s", buffer_text(&line));
}

static void tell_agreement(const struct page *page)
{
	struct agreement agreement = trace_agreement(page->profile, page->summary);
	if (agreement.top == 0)
		return;
	layout_paragraph(page->out,
			 "Prediction: its top %zu took %s of the traced time, and has %zu of the "
			 "measured top %zu",
			 agreement.top, layout_percent(agreement.covered_share).text,
			 agreement.shared, agreement.top);
}

static void tell_overhead(const struct page *page)
{
	struct overhead overhead = trace_overhead(page->profile, page->summary);
	if (isnan(overhead.all) || page->summary->timed_calls + page->summary->samples == 0)
		return;
	double cost_ns = profile_number(page->profile, FACT_OF_RUN, 0, FACT_CALL_COST_NS);
	double budget = profile_number(page->profile, FACT_OF_RUN, 0, FACT_BUDGET);
	AUTO(buffer_release) struct buffer line = {0};
	buffer_printf(&line, "Overhead: an estimated %s of the run",
		      layout_percent(overhead.all).text);
	if (budget > 0)
		buffer_printf(&line, " (budget %g%%)", 100 * budget);
	if (overhead.samples + overhead.tool > 0)
		buffer_printf(&line, ": %s in samples, %s in hotseat, %s in calls",
			      layout_percent(overhead.samples).text,
			      layout_percent(overhead.tool).text,
			      layout_percent(overhead.calls).text);
	buffer_printf(&line, ", at %s a call", text_duration(cost_ns).text);
	uint64_t setup_ns = page_run_count(page, FACT_SETUP_NS);
	if (setup_ns)
		buffer_printf(&line, ", and %s to patch", text_duration((double)setup_ns).text);
	uint64_t prepare_ns = page_run_count(page, FACT_PREPARE_NS);
	if (prepare_ns)
		buffer_printf(&line, "; %s passed before the program started",
			      text_duration((double)prepare_ns).text);
	layout_paragraph(page->out, "%s", buffer_text(&line));
}

static void show_times(const struct page *page)
{
	const struct report_options *options = page->options;
	if (options->tree)
		page_tree(page);
	if (options->threads)
		page_thread_tables(page);
	if (options->views)
		page_views(page, options->views);
	if (!options->tree && !options->threads && !options->views)
		page_flat_table(page);
	page_openmp(page);
}

static void tell_limits(const struct page *page, const report_row_list *rows)
{
	if (page->summary->timed_calls > 0)
		buffer_puts(page->out, "Self time includes the callees that were not traced.\n");
	if (page->summary->samples > 0)
		page_coverage_shares(page, rows);
	else
		tell_agreement(page);
	tell_overhead(page);
	page_caveats(page, rows);
	page_region_caveats(page);
}

void report_trace_caveats(const struct profile *profile, const struct summary *summary,
			  const struct report_options *options, struct buffer *out)
{
	struct page page = {profile, summary, options, NULL, out};
	AUTO(vec_release)
	report_row_list rows = report_rows(profile, &summary->functions, ORDER_SELF);
	if (!profile_is_imported(profile))
		tell_selection(&page, trace_counts(&rows));
	page_coverage(&page, &rows);
	tell_limits(&page, &rows);
}

void report_text(const struct profile *profile, const struct summary *summary,
		 const struct report_options *options, struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	struct page page = {profile, summary, options, folder, out};
	AUTO(vec_release)
	report_row_list rows = report_rows(profile, &summary->functions, ORDER_SELF);

	tell_run(&page);
	if (page_job(&page))
		return;
	if (!profile_is_imported(profile)) {
		tell_selection(&page, trace_counts(&rows));
		page_coverage(&page, &rows);
	}
	buffer_puts(out, "\n");
	if (!page_shows_one_counter(&page))
		show_times(&page);
	page_counters(&page);
	tell_limits(&page, &rows);
	page_end(&page);
}
