#include "report/simulation_text.h"

#include "base/table.h"
#include "profile/facts.h"
#include "profile/simulated.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/rows.h"
#include "report/view_rows.h"

enum {
	/// Unless the user says how many rows.
	LISTED_FUNCTIONS = 5
};

/// A row of the totals: its label, and its metrics. Branches have no last level.
static const struct access_kind {
	const char *label;
	const char *all;
	const char *misses;
	const char *last_level_misses;
} access_kinds[] = {
	{"instruction fetches", METRIC_INSTRUCTIONS, METRIC_I1_MISSES,
	 METRIC_LL_INSTRUCTION_MISSES},
	{"data reads", METRIC_DATA_READS, METRIC_D1_READ_MISSES, METRIC_LL_READ_MISSES},
	{"data writes", METRIC_DATA_WRITES, METRIC_D1_WRITE_MISSES, METRIC_LL_WRITE_MISSES},
	{"conditional branches", METRIC_BRANCHES, METRIC_BRANCH_MISSES, NULL},
	{"indirect branches", METRIC_INDIRECT_BRANCHES, METRIC_INDIRECT_MISSES, NULL},
};

/// The columns for functions, whose titles are their metrics.
static const char *const function_metrics[] = {
	METRIC_CYCLES, METRIC_I1_MISSES, METRIC_D1_MISSES, METRIC_LL_MISSES, METRIC_MISPREDICTIONS,
};

static const char *run_text(const struct profile *profile, const char *name)
{
	return profile_text(profile, FACT_OF_RUN, 0, name);
}

static bool has_metric(const struct profile *profile, const char *name)
{
	return name && profile_find_metric(profile, name).index != NO_INDEX;
}

/// It is 0 for a metric that the profile lacks.
static uint64_t total_of(const struct stack_set *stacks, const char *name)
{
	struct metric_id metric = profile_find_metric(&stacks->profile, name);
	return metric.index == NO_INDEX ? 0 : stacks->sums[metric.index].recorded.value;
}

void page_counted_parts(const struct page *page)
{
	const char *parts = run_text(page->profile, FACT_PARTS);
	// That sentence has the figures of one file.
	const char *names = run_text(page->profile, FACT_COUNTED_PART);
	if (names && profile_is_merged(page->profile))
		layout_paragraph(page->out, "Counted only within %s, in %s files", names,
				 text_count(page_run_count(page, FACT_FILE_COUNT)).text);
	else if (parts)
		layout_paragraph(page->out, "Counted only within %s", parts);
}

bool profile_has_simulation(const struct profile *profile)
{
	return run_text(profile, FACT_CYCLE_MODEL) && has_metric(profile, METRIC_CYCLES);
}

void page_simulated_functions(const struct page *page, const struct views *views)
{
	const struct profile *profile = page->profile;
	const char *titles[ARRAY_LENGTH(function_metrics)];
	size_t title_count = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(function_metrics); i++)
		if (has_metric(profile, function_metrics[i]))
			titles[title_count++] = function_metrics[i];

	struct metric_id cycles = profile_find_metric(profile, METRIC_CYCLES);
	AUTO(vec_release)
	view_row_list rows =
		view_rows(profile, &views->functions, KEYS_FUNCTIONS, cycles, ORDER_SELF);
	size_t limit = page->options->has_top ? page_row_limit(page) : LISTED_FUNCTIONS;
	AUTO(vec_release) line_list lines = {0};
	VEC_FOREACH(row, &rows) {
		if (lines.count == limit || row->usages[cycles.index].self.value == 0)
			break;
		struct line line = {.function = &profile->functions.items[row->function.index]};
		for (size_t i = 0; i < title_count; i++)
			line.numbers[i] = text_count(
				row->usages[profile_find_metric(profile, titles[i]).index]
					.self.value);
		VEC_PUSH(&lines, line);
	}
	if (lines.count == 0)
		return;
	page_lines(page, titles, title_count, &lines);
	buffer_puts(page->out, "\n");
}

static void add_misses(struct table *table, const struct stack_set *stacks, const char *metric,
		       uint64_t all)
{
	uint64_t misses = metric ? total_of(stacks, metric) : 0;
	table_add_cell(table, "%s", metric ? text_count(misses).text : "-");
	table_add_cell(table, "%s",
		       metric && all ? layout_percent(report_share(misses, all)).text : "-");
}

void page_simulated_totals(const struct page *page, const struct views *views)
{
	const struct stack_set *stacks = views->stacks;
	const char *caches = run_text(page->profile, FACT_CACHES);
	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){.title = "simulated"});
	const char *const titles[] = {"all", "misses", "rate", "last-level misses", "rate"};
	for (size_t i = 0; i < ARRAY_LENGTH(titles) - (caches ? 0 : 2); i++)
		table_add_column(&table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	for (size_t i = 0; i < ARRAY_LENGTH(access_kinds); i++) {
		const struct access_kind *kind = &access_kinds[i];
		if (!has_metric(page->profile, kind->misses))
			continue;
		uint64_t all = total_of(stacks, kind->all);
		table_add_cell(&table, "%s", kind->label);
		table_add_cell(&table, "%s", text_count(all).text);
		add_misses(&table, stacks, kind->misses, all);
		if (caches)
			add_misses(&table, stacks, kind->last_level_misses, all);
	}
	table_render(&table, page->out);
	layout_paragraph(page->out, "%s cycles, estimated as %s",
			 text_count(total_of(stacks, METRIC_CYCLES)).text,
			 run_text(page->profile, FACT_CYCLE_MODEL));
	if (caches)
		layout_paragraph(page->out, "Each thread's caches: %s", caches);
	buffer_puts(page->out, "\n");
}
