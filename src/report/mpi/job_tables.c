#include "report/mpi/job_tables.h"

#include <string.h>

#include "analysis/mpi/parallel.h"
#include "base/table.h"
#include "report/layout.h"
#include "report/mpi/job_names.h"

enum {
	/// The overview has several tables, so each is shorter than a table that stands alone.
	OVERVIEW_ROWS = 8,
	OVERVIEW_PAIRS = 5,
	MAX_GRID_RANKS = 8,
	NAME_WIDTH = 36,
	HOST_WIDTH = 20,
};

#define LEAST_SHARE 0.01

bool job_table_has_room(const struct page *page, size_t rows, bool row_matters)
{
	if (page->options->has_top)
		return rows < page_row_limit(page);
	return rows == 0 || (row_matters && rows < OVERVIEW_ROWS);
}

static void add_columns(struct table *table, enum table_alignment alignment,
			const char *const *titles)
{
	for (; *titles; titles++)
		table_add_column(table, (struct table_column){*titles, alignment, 0});
}

static void end_table(const struct page *page, const struct table *table, size_t left_out,
		      const char *noun)
{
	table_render(table, page->out);
	if (left_out > 0)
		layout_paragraph(page->out, "%s more %s%s: use --all", text_count(left_out).text,
				 noun, text_plural(left_out));
	buffer_puts(page->out, "\n");
}

static void add_name(const struct page *page, struct table *table, struct function_id function)
{
	const char *name = function.index == NO_INDEX
				   ? "-"
				   : page->profile->functions.items[function.index].name;
	AUTO(memory_release)
	char *fitted = layout_name(name, page->options->wide ? SIZE_MAX : NAME_WIDTH);
	table_add_cell(table, "%s", fitted);
}

void page_wait_sites(const struct page *page)
{
	const struct parallel_summary *parallel = page->options->parallel;
	AUTO(table_release) struct table table = {0};
	add_columns(&table, TABLE_RIGHT, (const char *[]){"waited", "share", "times", NULL});
	add_columns(&table, TABLE_LEFT, (const char *[]){"kind", "in", "called within", NULL});
	size_t rows = 0;
	VEC_FOREACH(site, &parallel->sites) {
		double share = (double)site->waiting_ns / (double)parallel->waiting_ns;
		if (!job_table_has_room(page, rows++, share >= LEAST_SHARE))
			break;
		table_add_cell(&table, "%s", text_duration((double)site->waiting_ns).text);
		table_add_cell(&table, "%s", layout_percent(share).text);
		table_add_cell(&table, "%s", text_count(site->count).text);
		table_add_cell(&table, "%s", wait_kind_words(site->kind));
		add_name(page, &table, site->call);
		add_name(page, &table, site->caller);
	}
	buffer_puts(page->out, "Where they waited:\n");
	end_table(page, &table, 0, NULL);
}

static bool is_trace(const struct page *page)
{
	return strcmp(page->profile->kind, KIND_TRACE) == 0;
}

/// Samples cover the whole run, which a partial trace does not.
static bool shows_samples(const struct function_spread *entry)
{
	return entry->is_sampled && (!entry->is_traced || entry->is_partial);
}

static const struct spread *shown_spread(const struct function_spread *entry)
{
	return shows_samples(entry) ? &entry->cpu : &entry->self;
}

static int compare_spreads(const void *left, const void *right)
{
	const struct function_spread *a = left;
	const struct function_spread *b = right;
	int order = COMPARE(shown_spread(b)->greatest, shown_spread(a)->greatest);
	return order ? order : COMPARE(a->function.index, b->function.index);
}

static struct line spread_line(const struct page *page, const struct function_spread *entry)
{
	const struct spread *spread = shown_spread(entry);
	const struct job *job = page->options->parallel->job;
	struct line line = {
		{text_duration((double)spread->least), text_duration(spread->mean),
		 text_duration((double)spread->greatest)},
		.function = &page->profile->functions.items[entry->function.index],
	};
	snprintf(line.numbers[3].text, sizeof(line.numbers[3].text), "%u",
		 job->ranks.items[spread->greatest_place].rank);
	if (is_trace(page) && shows_samples(entry))
		line.remark = (struct short_text){" (sampled CPU time)"};
	else if (entry->is_partial)
		line.remark = (struct short_text){" (partly traced)"};
	return line;
}

void page_spreads(const struct page *page)
{
	static const char *const titles[] = {"least", "mean", "greatest", "on rank"};
	AUTO(vec_release) VEC(struct function_spread) entries = {0};
	VEC_FOREACH(entry, &page->options->parallel->functions)
		VEC_PUSH(&entries, *entry);
	if (entries.count == 0)
		return;
	VEC_SORT(&entries, compare_spreads);
	double least = LEAST_SHARE * (double)shown_spread(entries.items)->greatest;
	AUTO(vec_release) line_list lines = {0};
	VEC_FOREACH(entry, &entries)
		if (job_table_has_room(page, lines.count,
				       (double)shown_spread(entry)->greatest >= least))
			VEC_PUSH(&lines, spread_line(page, entry));
	buffer_puts(page->out, is_trace(page) ? "Self time of a rank:\n"
					      : "CPU time of a rank, with that of the MPI and C "
						"libraries given to the caller:\n");
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	buffer_puts(page->out, "\n");
}

static int compare_falling_bytes(const void *left, const void *right)
{
	const struct traffic *a = left;
	const struct traffic *b = right;
	if (a->bytes != b->bytes)
		return COMPARE(b->bytes, a->bytes);
	return COMPARE(index_pair(a->sender, a->receiver), index_pair(b->sender, b->receiver));
}

static void show_pairs(const struct page *page, size_t limit, bool tell_rest)
{
	AUTO(vec_release) traffic_list cells = {0};
	VEC_FOREACH(cell, &page->options->parallel->replay.matrix)
		VEC_PUSH(&cells, *cell);
	VEC_SORT(&cells, compare_falling_bytes);
	size_t shown = cells.count < limit ? cells.count : limit;

	AUTO(table_release) struct table table = {0};
	add_columns(&table, TABLE_RIGHT,
		    (const char *[]){"from", "to", "messages", "bytes", "late by", NULL});
	for (size_t i = 0; i < shown; i++) {
		const struct traffic *cell = &cells.items[i];
		table_add_cell(&table, "%u", cell->sender);
		table_add_cell(&table, "%u", cell->receiver);
		table_add_cell(&table, "%s", text_count(cell->messages).text);
		table_add_cell(&table, "%s", text_size((double)cell->bytes).text);
		table_add_cell(&table, "%s", text_duration((double)cell->late_sender_ns).text);
	}
	end_table(page, &table, tell_rest ? cells.count - shown : 0, "pair");
}

static void show_grid(const struct page *page)
{
	static const char *const titles[MAX_GRID_RANKS] = {"to 0", "1", "2", "3",
							   "4",	   "5", "6", "7"};
	const struct parallel_summary *parallel = page->options->parallel;
	uint32_t size = parallel->job->size;
	const struct traffic *grid[MAX_GRID_RANKS][MAX_GRID_RANKS] = {0};
	VEC_FOREACH(cell, &parallel->replay.matrix)
		if (cell->sender < size && cell->receiver < size)
			grid[cell->sender][cell->receiver] = cell;

	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){"from", TABLE_RIGHT, 0});
	for (uint32_t receiver = 0; receiver < size; receiver++)
		table_add_column(&table, (struct table_column){titles[receiver], TABLE_RIGHT, 0});
	for (uint32_t sender = 0; sender < size; sender++) {
		table_add_cell(&table, "%u", sender);
		for (uint32_t receiver = 0; receiver < size; receiver++) {
			const struct traffic *cell = grid[sender][receiver];
			table_add_cell(&table, "%s",
				       cell ? text_size((double)cell->bytes).text : "-");
		}
	}
	end_table(page, &table, 0, NULL);
}

/// Returns whether there are any messages.
static bool tell_traffic(const struct page *page, const char *ending)
{
	const struct replay_result *replay = &page->options->parallel->replay;
	struct replay_counts counts = replay->counts;
	AUTO(memory_release)
	char *collectives = string_format("%s collective%s", text_count(counts.collectives).text,
					  text_plural(counts.collectives));
	if (counts.messages == 0)
		buffer_printf(page->out, "%s, and no messages\n\n", collectives);
	else
		layout_paragraph(page->out, "%s, and %s message%s with %s between %s pair%s%s",
				 collectives, text_count(counts.messages).text,
				 text_plural(counts.messages), text_size((double)counts.bytes).text,
				 text_count(replay->matrix.count).text,
				 text_plural(replay->matrix.count), ending);
	return counts.messages > 0;
}

void page_traffic(const struct page *page)
{
	const struct parallel_summary *parallel = page->options->parallel;
	if (!parallel->has_calls)
		return;
	bool is_small = parallel->job->size <= MAX_GRID_RANKS;
	if (!tell_traffic(page, is_small ? ":" : "; the largest, of which --matrix shows more:"))
		return;
	if (is_small)
		show_grid(page);
	else
		show_pairs(page, OVERVIEW_PAIRS, false);
}

void page_matrix(const struct page *page)
{
	if (!page->options->parallel->has_calls)
		buffer_puts(page->out, "There are no MPI calls on record.\n\n");
	else if (tell_traffic(page, ":"))
		show_pairs(page, page_row_limit(page), true);
}

static int compare_falling_work(const void *left, const void *right)
{
	const struct rank_times *a = *(const struct rank_times *const *)left;
	const struct rank_times *b = *(const struct rank_times *const *)right;
	return a->useful_ns == b->useful_ns ? COMPARE(a, b) : COMPARE(b->useful_ns, a->useful_ns);
}

static void add_rank_row(const struct parallel_summary *parallel, const struct rank_times *times,
			 struct table *table)
{
	const struct job_rank *rank = &parallel->job->ranks.items[times - parallel->ranks];
	table_add_cell(table, "%u", rank->rank);
	table_add_cell(table, "%s",
		       times->is_timed ? text_duration((double)times->useful_ns).text : "-");
	table_add_cell(table, "%s",
		       times->is_timed ? text_duration((double)times->mpi_ns).text : "-");
	if (parallel->has_calls) {
		double waiting_ns = 0;
		for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++)
			waiting_ns += (double)times->waiting_ns[kind];
		table_add_cell(table, "%s", text_duration(waiting_ns).text);
		table_add_cell(table, "%s", text_duration(times->caused_ns).text);
		table_add_cell(table, "%s", text_count(times->sent_messages).text);
		table_add_cell(table, "%s", text_size((double)times->sent_bytes).text);
	}
	table_add_cell(table, "%s", rank->host);
}

void page_rank_table(const struct page *page)
{
	const struct parallel_summary *parallel = page->options->parallel;
	AUTO(vec_release) VEC(const struct rank_times *) order = {0};
	for (size_t i = 0; i < parallel->job->ranks.count; i++)
		VEC_PUSH(&order, &parallel->ranks[i]);
	VEC_SORT(&order, compare_falling_work);
	size_t shown = order.count < page_row_limit(page) ? order.count : page_row_limit(page);

	AUTO(table_release) struct table table = {0};
	add_columns(&table, TABLE_RIGHT, (const char *[]){"rank", "useful", "in MPI", NULL});
	if (parallel->has_calls)
		add_columns(&table, TABLE_RIGHT,
			    (const char *[]){"waited", "caused", "sends", "sent", NULL});
	table_add_column(&table, (struct table_column){"host", TABLE_LEFT,
						       page->options->wide ? 0 : HOST_WIDTH});
	VEC_FOREACH(times, &order)
		if (times < order.items + shown)
			add_rank_row(parallel, *times, &table);
	end_table(page, &table, order.count - shown, "rank");
}
