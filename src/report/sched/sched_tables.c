#include "report/sched/sched_tables.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/sched/demand.h"
#include "base/table.h"
#include "report/layout.h"

enum {
	DEMAND_ROWS = 16,
	BAR_WIDTH = 40,
};

static void add_columns(struct table *table, const char *const *titles, size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_add_column(table, (struct table_column){titles[i], TABLE_RIGHT, 0});
}

static void end_table(const struct page *page, const struct table *table)
{
	table_render(table, page->out);
	buffer_puts(page->out, "\n");
}

static void add_duration(struct table *table, double time_ns)
{
	table_add_cell(table, "%s", time_ns > 0 ? text_duration(time_ns).text : "-");
}

static void add_count(struct table *table, uint64_t count)
{
	table_add_cell(table, "%s", text_count(count).text);
}

static void begin_counts(struct table *table, const struct sched_run *run, const char *first,
			 const char *last)
{
	const char *const times[] = {first, "running", "waiting", "blocked", "unknown"};
	add_columns(table, times, ARRAY_LENGTH(times) - (run->all.unknown_ns == 0));
	const char *const others[] = {"voluntary", "involuntary", "migrations", "slice"};
	add_columns(table, others, ARRAY_LENGTH(others));
	table_add_column(table, (struct table_column){.title = last});
}

static void add_counts(struct table *table, const struct sched_run *run,
		       const struct sched_counts *counts)
{
	add_duration(table, (double)counts->running_ns);
	add_duration(table, (double)counts->waiting_ns);
	add_duration(table, (double)counts->blocked_ns);
	if (run->all.unknown_ns > 0)
		add_duration(table, (double)counts->unknown_ns);
	add_count(table, counts->voluntary);
	add_count(table, counts->involuntary);
	add_count(table, counts->migrations);
	uint64_t slices =
		run->has_records ? sched_counts_slices(counts) : sched_counts_switches(counts);
	add_duration(table, (double)counts->running_ns / (double)MAX(slices, 1));
}

static void add_name(struct table *table, const char *name, const char *program, bool with_program)
{
	if (with_program && *program && strcmp(name, program) != 0)
		table_add_cell(table, "%s (%s)", name, program);
	else
		table_add_cell(table, "%s", name);
}

static bool has_several_programs(const thread_pool_list *pools)
{
	VEC_FOREACH(pool, pools)
		if (strcmp(pool->program, pools->items[0].program) != 0)
			return true;
	return false;
}

static void add_left_out(struct table *table, size_t rows, const char *noun)
{
	table_add_cell(table, "(%s more %s%s)", text_count(rows).text, noun, text_plural(rows));
}

void page_pools(const struct page *page, const struct sched_findings *findings)
{
	const thread_pool_list *pools = &findings->pools;
	AUTO(table_release) struct table table = {0};
	begin_counts(&table, &findings->run, "threads", "pool");
	bool with_program = has_several_programs(pools);
	struct sched_counts rest = {0};
	size_t rest_threads = 0;
	for (size_t i = 0; i < pools->count; i++) {
		const struct thread_pool *pool = &pools->items[i];
		if (i >= page_row_limit(page)) {
			sched_counts_add(&rest, &pool->counts);
			rest_threads += pool->members.count;
			continue;
		}
		add_count(&table, pool->members.count);
		add_counts(&table, &findings->run, &pool->counts);
		add_name(&table, pool->name, pool->program, with_program);
	}
	if (rest_threads > 0) {
		add_count(&table, rest_threads);
		add_counts(&table, &findings->run, &rest);
		add_left_out(&table, pools->count - page_row_limit(page), "pool");
	}
	end_table(page, &table);
}

static int compare_threads(const void *left, const void *right)
{
	const struct sched_thread *a = left;
	const struct sched_thread *b = right;
	int order = sched_counts_compare(&a->counts, &b->counts);
	return order ? order : COMPARE(a->id.index, b->id.index);
}

void page_sched_threads(const struct page *page, const struct sched_findings *findings)
{
	AUTO(vec_release) VEC(struct sched_thread) threads = {0};
	VEC_FOREACH(thread, &findings->run.threads)
		VEC_PUSH(&threads, *thread);
	VEC_SORT(&threads, compare_threads);

	AUTO(table_release) struct table table = {0};
	begin_counts(&table, &findings->run, "id", "thread");
	bool with_program = has_several_programs(&findings->pools);
	struct sched_counts rest = {0};
	for (size_t i = 0; i < threads.count; i++) {
		const struct sched_thread *thread = &threads.items[i];
		if (i >= page_row_limit(page)) {
			sched_counts_add(&rest, &thread->counts);
			continue;
		}
		const struct thread *named = &page->profile->threads.items[thread->id.index];
		table_add_cell(&table, "%u", named->tid);
		add_counts(&table, &findings->run, &thread->counts);
		add_name(&table, profile_thread_name(page->profile, thread->id), named->program,
			 with_program);
	}
	if (threads.count > page_row_limit(page)) {
		table_add_cell(&table, "%s", "");
		add_counts(&table, &findings->run, &rest);
		add_left_out(&table, threads.count - page_row_limit(page), "thread");
	}
	end_table(page, &table);
}

static size_t bar_length(double value, double full)
{
	return value > 0 && full > 0 ? (size_t)lround(BAR_WIDTH * fmin(value / full, 1)) : 0;
}

static void add_demand_bar(struct table *table, const struct demand *demand, double full)
{
	char bar[BAR_WIDTH + 2] = {0};
	size_t runnable = bar_length(demand_runnable_threads(demand), full);
	size_t cores = MAX(bar_length(demand->usable_cores, full), 1);
	memset(bar, ' ', cores);
	memset(bar, '.', runnable);
	memset(bar, '#', bar_length(demand->running_threads, full));
	table_add_cell(table, "%.*s|%s", (int)cores, bar, bar + cores);
}

void page_demand(const struct page *page, const struct sched_run *run)
{
	size_t step = page->options->top ? (run->periods.count + DEMAND_ROWS - 1) / DEMAND_ROWS : 1;
	AUTO(vec_release) VEC(struct demand) rows = {0};
	double full = 0;
	for (size_t first = 0; first < run->periods.count; first += step) {
		struct demand demand = demand_of_periods(run, first, step);
		full = fmax(full, fmax(demand_runnable_threads(&demand), demand.usable_cores));
		VEC_PUSH(&rows, demand);
	}

	layout_paragraph(page->out, "Runnable threads against usable cores:");
	AUTO(table_release) struct table table = {0};
	const char *const titles[] = {"from", "switches/s", "running", "waiting", "cores"};
	add_columns(&table, titles, ARRAY_LENGTH(titles));
	table_add_column(&table, (struct table_column){.title = "# running  . waiting  | cores"});
	VEC_FOREACH(row, &rows) {
		table_add_cell(&table, "%s",
			       row->start_ns ? text_duration((double)row->start_ns).text : "0");
		table_add_cell(&table, "%.0f", row->switches_per_s);
		table_add_cell(&table, "%.2f", row->running_threads);
		table_add_cell(&table, "%.2f", row->waiting_threads);
		table_add_cell(&table, "%.3g", row->usable_cores);
		add_demand_bar(&table, row, full);
	}
	end_table(page, &table);
}

void page_slices(const struct page *page, const struct sched_counts *counts)
{
	uint64_t slices = sched_counts_slices(counts);
	if (slices == 0)
		return;
	const double median = 0.5;
	const double nine_in_ten = 0.9;
	layout_paragraph(page->out,
			 "Slices on a CPU: half are under about %s, nine in ten under %s, and the "
			 "longest is %s",
			 text_duration(sched_counts_slice_quantile_ns(counts, median)).text,
			 text_duration(sched_counts_slice_quantile_ns(counts, nine_in_ten)).text,
			 text_duration((double)counts->longest_slice_ns).text);
	buffer_puts(page->out, "\n");
}
