#include "report/sched/sched_diff.h"

#include "base/clock.h"
#include "base/table.h"
#include "profile/sched_costs.h"
#include "profile/sched_run.h"

struct sched_sides {
	struct sched_run runs[SIDE_COUNT];
	struct sched_costs costs[SIDE_COUNT];
	bool has_costs;
};

static void sched_sides_release(struct sched_sides *sides)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		sched_run_release(&sides->runs[side]);
}

static bool load_sides(const struct comparison *comparison, struct sched_sides *out)
{
	out->has_costs = true;
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!sched_run_load(comparison->sides[side], &out->runs[side]))
			return false;
		out->has_costs &= sched_costs_load(comparison->sides[side], &out->costs[side]);
	}
	return true;
}

struct figure {
	const char *title;
	const char *key;
	bool is_time;
	uint64_t value;
};

struct figures {
	struct figure all[8];
};

static struct figures figures_of(const struct sched_run *run)
{
	return (struct figures){{
		{"elapsed", "elapsed_s", true, run->elapsed_ns},
		{"CPU time", "cpu_s", true, run->cpu_ns},
		{"waiting for a CPU", "waiting_ns", true, run->all.waiting_ns},
		{"switches", "switches", false, run->voluntary + run->involuntary},
		{"  voluntary", "voluntary", false, run->voluntary},
		{"  involuntary", "involuntary", false, run->involuntary},
		{"migrations", "migrations", false, run->all.migrations},
		{"threads at once", "peak_threads", false, run->peak_threads},
	}};
}

static void add_figure(struct table *table, struct figure old, struct figure new)
{
	table_add_cell(table, "%s", old.title);
	const uint64_t values[SIDE_COUNT] = {old.value, new.value};
	for (int side = 0; side < SIDE_COUNT; side++)
		table_add_cell(table, "%s",
			       old.is_time ? text_duration((double)values[side]).text
					   : text_count(values[side]).text);
	if (old.value > 0)
		table_add_cell(table, "%+.1f%%", 100 * ((double)new.value / (double)old.value - 1));
	else
		table_add_cell(table, "%s", "");
}

static void add_cost(struct table *table, const struct sched_costs *costs)
{
	struct estimate total = estimate_times(costs->total_s, NS_PER_S);
	if (costs->is_lower_bound || !isfinite(total.high))
		table_add_cell(table, "at least %s", text_duration(total.value).text);
	else
		table_add_cell(table, "%s (%s to %s)", text_duration(total.value).text,
			       text_duration(total.low).text, text_duration(total.high).text);
}

bool page_sched_diff(const struct page *page, const struct comparison *comparison)
{
	AUTO(sched_sides_release) struct sched_sides sides = {0};
	if (!load_sides(comparison, &sides))
		return false;
	AUTO(table_release) struct table table = {0};
	const char *const titles[] = {"", "old", "new", "by"};
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
		table_add_column(&table,
				 (struct table_column){titles[i], i ? TABLE_RIGHT : TABLE_LEFT, 0});
	if (sides.has_costs) {
		table_add_cell(&table, "cost of switching");
		for (int side = 0; side < SIDE_COUNT; side++)
			add_cost(&table, &sides.costs[side]);
		table_add_cell(&table, "%s", "");
	}
	struct figures old = figures_of(&sides.runs[SIDE_OLD]);
	struct figures new = figures_of(&sides.runs[SIDE_NEW]);
	for (size_t i = 0; i < ARRAY_LENGTH(old.all); i++)
		add_figure(&table, old.all[i], new.all[i]);
	buffer_puts(page->out, "\n");
	table_render(&table, page->out);
	return true;
}

/// The keys, and so the units, are those of a single profile.
static void put_figure(struct document *doc, struct figure figure)
{
	if (text_ends_with(figure.key, "_s"))
		json_put_number(&doc->json, figure.key, (double)figure.value / NS_PER_S);
	else
		document_count(doc, figure.key, figure.value);
}

void document_sched_diff(struct document *doc, const struct comparison *comparison)
{
	AUTO(sched_sides_release) struct sched_sides sides = {0};
	if (!load_sides(comparison, &sides))
		return;
	json_begin_object(&doc->json, "sched");
	for (int side = 0; side < SIDE_COUNT; side++) {
		json_begin_object(&doc->json, side == SIDE_OLD ? "old" : "new");
		json_put_estimate(&doc->json, "total_s",
				  sides.has_costs ? sides.costs[side].total_s : NO_ESTIMATE);
		json_put_bool(&doc->json, "lower_bound", sides.costs[side].is_lower_bound);
		struct figures figures = figures_of(&sides.runs[side]);
		for (size_t i = 0; i < ARRAY_LENGTH(figures.all); i++)
			put_figure(doc, figures.all[i]);
		json_end_object(&doc->json);
	}
	json_end_object(&doc->json);
}
