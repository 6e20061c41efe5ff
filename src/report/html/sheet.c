#include "report/html/sheet.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cost_views.h"
#include "analysis/paired_stacks.h"
#include "base/go_name.h"
#include "base/sorted.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "profile/module_path.h"
#include "profile/ranks.h"
#include "report/layout.h"
#include "report/short_name.h"

enum {
	LABEL_WIDTH = 120,
	/// With fewer, a trace's own times tell more than its samples.
	TELLING_SAMPLES = 100,
};

uint64_t sheet_share(const struct sheet_metric *metric, uint64_t value)
{
	if (value == 0 || metric->total == 0)
		return value > 0;
	return (uint64_t)ceil(fmin((double)value / (double)metric->total, 1) * SHEET_WHOLE);
}

bool module_is_kernel(const struct module *module)
{
	return strcmp(module->path, KERNEL_MODULE_PATH) == 0 ||
	       text_starts_with(module->path, "[kernel.kallsyms]");
}

bool sheet_is_unnamed(const struct sheet *sheet, struct function_id id)
{
	return profile_count(sheet->profile, FACT_OF_FUNCTION, id.index, FACT_UNRESOLVED) > 0;
}

static bool is_private_library(const struct module *module)
{
	static const char *const installed[] = {"/usr/", "/nix/store/"};
	return *module->path == '/' && !module_path_is_stock(module->path) &&
	       !TEXT_STARTS_WITH_ANY(module->path, installed);
}

bool sheet_is_program(const struct sheet *sheet, struct function_id id)
{
	const struct profile *profile = sheet->profile;
	const struct function *function = &profile->functions.items[id.index];
	const struct module *module = &profile->modules.items[function->module.index];
	if (function_is_mpi(profile, id) || module_is_kernel(module) ||
	    go_function_is_of_library(function->name, function->file) ||
	    text_starts_with(function->file, "/usr/include/") ||
	    text_starts_with(function->file, "/usr/lib/"))
		return false;
	return !sheet->knows_program || module_is_program(module) ||
	       (*function->file && is_private_library(module));
}

char *sheet_label(const char *name)
{
	AUTO(memory_release) char *label = name_as_label(name);
	return layout_fit(label, LABEL_WIDTH);
}

static bool is_missing_counter(const struct profile *profile, const struct metric *metric)
{
	AUTO(memory_release) char *fact = string_format(FACT_MISSING_COUNTER "%s", metric->name);
	return profile_text(profile, FACT_OF_RUN, 0, fact) != NULL;
}

/// Whether the metric is summed from a trace's events, and not from its samples.
static bool is_of_events(const struct sheet *sheet, struct metric_id id)
{
	return sheet->exhibit->summary &&
	       sheet->profile->metrics.items[id.index].basis != BASIS_SAMPLED;
}

static void choose_metrics(struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	for (struct metric_id id = {0}; id.index < sheet->profile->metrics.count; id.index++) {
		const struct metric *metric = &sheet->profile->metrics.items[id.index];
		bool is_first = id.index == exhibit->metric.index;
		if (!is_first && is_missing_counter(sheet->profile, metric))
			continue;
		if (!is_first && sheet->metrics.count >= SHEET_MAX_METRICS) {
			sheet->metrics_left_out++;
			continue;
		}
		if (is_first)
			sheet->first_metric = sheet->metrics.count;
		struct amount sum = exhibit->stacks->sums[id.index].kept;
		bool is_counter =
			is_of_events(sheet, id) && strcmp(metric->name, METRIC_WALL_TIME) != 0;
		VEC_PUSH(&sheet->metrics,
			 (struct sheet_metric){id, sum.value, exhibit->costs ? 0 : sum.samples,
					       .has_paths = sheet->has_paths && !is_counter});
	}
}

static size_t find_metric(const struct sheet *sheet, const char *name)
{
	struct metric_id id = profile_find_metric(sheet->profile, name);
	for (size_t i = 0; i < sheet->metrics.count; i++)
		if (sheet->metrics.items[i].id.index == id.index &&
		    sheet->metrics.items[i].total > 0)
			return i;
	return SIZE_MAX;
}

size_t sheet_count_partly_traced(const struct sheet *sheet)
{
	size_t count = 0;
	for (struct function_id id = {0};
	     sheet->calls && id.index < sheet->profile->functions.count; id.index++)
		count += sheet->calls[id.index] != UNKNOWN_CALLS && sheet->calls[id.index] > 0 &&
			 function_is_partly_traced(sheet->profile, id);
	return count;
}

size_t sheet_telling_samples(const struct sheet *sheet)
{
	const struct summary *summary = sheet->exhibit->summary;
	return summary && summary->samples >= TELLING_SAMPLES ? find_metric(sheet, METRIC_CPU_TIME)
							      : SIZE_MAX;
}

/// A trace's samples also see the functions that were not traced, so they tell more unless the
/// program mostly waits. A job's ranks spin while they wait. Coz's first metric counts experiments.
static void prefer_telling_metric(struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	size_t better = SIZE_MAX;
	if (profile_is_coz(sheet->profile))
		better = find_metric(sheet, METRIC_DISTINCT_SAMPLES);
	else if (exhibit->summary && !exhibit->parallel &&
		 exhibit->summary->cpu_ns >= exhibit->summary->traced_ns / 2)
		better = sheet_telling_samples(sheet);
	if (better != SIZE_MAX && !exhibit->is_metric_named)
		sheet->first_metric = better;
}

static struct index_map index_functions(const struct sheet *sheet)
{
	struct index_map rows = {0};
	for (uint32_t row = 0; row < sheet->views.functions.keys.count; row++)
		index_map_put(&rows, sheet->views.functions.keys.items[row], row);
	return rows;
}

static void set_function(struct sheet *sheet, struct index_map *rows, uint32_t function,
			 struct metric_id metric, const struct function_measure *measure)
{
	if (measure->total == 0 && measure->calls == 0 && index_map_get(rows, function) == NO_INDEX)
		return;
	struct usage_table *table = &sheet->views.functions;
	*usage_at(table, usage_table_row(table, rows, function), metric) =
		(struct usage){{.value = measure->self}, {.value = measure->total}};
}

static void set_calls(struct sheet *sheet, uint32_t function, uint64_t calls)
{
	if (!sheet->calls) {
		sheet->calls = memory_new(sheet->profile->functions.count, sizeof(*sheet->calls));
		for (size_t i = 0; i < sheet->profile->functions.count; i++)
			sheet->calls[i] = UNKNOWN_CALLS;
	}
	sheet->calls[function] = calls;
}

/// The sums over events have every call, which the call tree may have had no room for.
static void take_events(struct sheet *sheet)
{
	AUTO(index_map_release) struct index_map rows = index_functions(sheet);
	const struct profile_sums sums = exhibit_sums(sheet->exhibit);
	VEC_FOREACH(metric, &sheet->metrics) {
		if (!is_of_events(sheet, metric->id))
			continue;
		AUTO(measurement_release)
		struct measurement measurement = measurement_take(&sums, metric->id);
		metric->total = measurement.total;
		for (uint32_t i = 0; i < sheet->profile->functions.count; i++) {
			set_function(sheet, &rows, i, metric->id, &measurement.functions[i]);
			if (measurement.functions[i].has_calls)
				set_calls(sheet, i, measurement.functions[i].calls);
		}
	}
}

static void take_comparison(struct sheet *sheet)
{
	const struct comparison *comparison = sheet->exhibit->comparison;
	AUTO(index_map_release) struct index_map rows = index_functions(sheet);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct metric_id metric = paired_metric(side);
		sheet->metrics.items[metric.index].total = comparison->totals.items[0].values[side];
		VEC_FOREACH(row, &comparison->functions)
			set_function(sheet, &rows, row->id.index, metric, &row->sides[side]);
	}
	VEC_FOREACH(row, &comparison->functions)
		if (row->sides[SIDE_NEW].has_calls && !row->is_pooled)
			set_calls(sheet, row->id.index, row->sides[SIDE_NEW].calls);
}

static void add_up_functions(struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	const struct view_request request = {.lines = true};
	// Only a pattern can make these fail.
	AUTO(error_release)
	struct error *err = exhibit->costs
				    ? views_compute_costs(exhibit->stacks, exhibit->costs, &request,
							  &sheet->views)
				    : views_compute(exhibit->stacks, &request, &sheet->views);
	assert(!err);
	const struct usage_table *table = &sheet->views.functions;
	for (size_t row = 0; exhibit->costs && row < table->keys.count; row++)
		set_calls(sheet, table->keys.items[row],
			  usage_at(table, row, exhibit->metric)->self.samples);
	if (exhibit->summary)
		take_events(sheet);
	if (exhibit->comparison)
		take_comparison(sheet);
}

struct edge_finder {
	struct sheet *sheet;
	struct index_map by_ends;
};

static uint32_t find_edge(struct edge_finder *finder, uint32_t caller, uint32_t callee)
{
	uint32_t edge = index_map_get(&finder->by_ends, index_pair(caller, callee));
	if (edge != NO_INDEX)
		return edge;
	edge = finder->sheet->edges.count;
	index_map_put(&finder->by_ends, index_pair(caller, callee), edge);
	VEC_PUSH(&finder->sheet->edges, (struct sheet_edge){{caller}, {callee}, UNKNOWN_CALLS});
	return edge;
}

static void add_calls(struct sheet_edge *edge, uint64_t calls)
{
	edge->calls = edge->calls == UNKNOWN_CALLS ? calls : edge->calls + calls;
}

static uint32_t key_by_edge(const void *context, struct stack stack)
{
	struct edge_finder *finder = *(struct edge_finder *const *)context;
	const struct profile *profile = finder->sheet->profile;
	if (stack_is_base(stack.parent))
		return NO_INDEX;
	struct frame_id outer = profile->stacks.items[stack.parent.index].frame;
	return find_edge(finder, profile->frames.items[outer.index].function.index,
			 profile->frames.items[stack.frame.index].function.index);
}

static void add_edges_of_stacks(struct edge_finder *finder)
{
	struct sheet *sheet = finder->sheet;
	const weight_list *weights = &sheet->exhibit->stacks->weights;
	AUTO(usage_adder_release) struct usage_adder *adder = usage_adder_new(sheet->profile);
	usage_adder_set_keys(adder, key_by_edge, &finder, sheet->profile->stacks.count);
	sheet->edge_values = usage_adder_table(adder, weights->items, weights->count);

	const struct summary *summary = sheet->exhibit->summary;
	if (!summary || summary->tree_cut_calls > 0)
		return;
	// A node also counts the calls that its function makes of itself.
	VEC_FOREACH(node, &summary->tree) {
		if (node->parent == NO_INDEX ||
		    summary->functions.items[node->function.index].nested_ns > 0)
			continue;
		uint32_t edge = find_edge(finder, summary->tree.items[node->parent].function.index,
					  node->function.index);
		add_calls(&sheet->edges.items[edge], node->calls);
	}
}

/// Of a count, or of one side of a comparison of counts. Otherwise `side` is SIDE_COUNT.
static void add_edges_of_costs(struct edge_finder *finder, struct index_map *rows, enum side side)
{
	struct sheet *sheet = finder->sheet;
	bool is_paired = side != SIDE_COUNT;
	const struct exhibit *exhibit = is_paired ? sheet->exhibit->sides[side] : sheet->exhibit;
	const uint32_t *ids = is_paired ? sheet->exhibit->comparison->function_ids[side] : NULL;
	const struct cost_graph *graph = &exhibit->costs->functions;
	for (size_t i = 0; i < graph->edges.count; i++) {
		struct cost_edge call = graph->edges.items[i];
		if (ids && call.to != NO_INDEX)
			call = (struct cost_edge){ids[call.from], ids[call.to], call.calls};
		if (call.from == NO_INDEX || call.to == NO_INDEX)
			continue;
		uint32_t edge = find_edge(finder, call.from, call.to);
		add_calls(&sheet->edges.items[edge], side == SIDE_OLD ? 0 : call.calls);
		uint32_t row = usage_table_row(&sheet->edge_values, rows, edge);
		VEC_FOREACH(metric, &sheet->metrics)
			if (!is_paired || metric->id.index == paired_metric(side).index)
				usage_at(&sheet->edge_values, row, metric->id)->total.value +=
					value_grid_get(&graph->values, i,
						       is_paired ? exhibit->metric : metric->id);
	}
}

static void add_edges(struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	struct edge_finder finder = {.sheet = sheet};
	AUTO(index_map_release) struct index_map rows = {0};
	sheet->edge_values.metric_count = sheet->profile->metrics.count;
	if (exhibit->costs)
		add_edges_of_costs(&finder, &rows, SIDE_COUNT);
	else if (exhibit->comparison && exhibit->sides[SIDE_OLD]->costs &&
		 exhibit->sides[SIDE_NEW]->costs)
		for (enum side side = 0; side < SIDE_COUNT; side++)
			add_edges_of_costs(&finder, &rows, side);
	else
		add_edges_of_stacks(&finder);
	index_map_release(&finder.by_ends);
}

static struct ranked_row rank_row(const struct sheet *sheet, const struct usage_table *table,
				  uint32_t row)
{
	uint64_t share = 0;
	VEC_FOREACH(metric, &sheet->metrics)
		share = MAX(share,
			    sheet_share(metric, usage_at(table, row, metric->id)->total.value));
	return (struct ranked_row){SHEET_WHOLE - share, row};
}

static ranking rank_table(const struct sheet *sheet, const struct usage_table *table)
{
	ranking rows = {0};
	for (uint32_t row = 0; row < table->keys.count; row++)
		VEC_PUSH(&rows, rank_row(sheet, table, row));
	VEC_SORT_BY(&rows, rank);
	return rows;
}

static void rank_lines(struct sheet *sheet)
{
	const struct usage_table *table = &sheet->views.lines;
	for (uint32_t row = 0; row < table->keys.count; row++) {
		const struct frame *frame = &sheet->profile->frames.items[table->keys.items[row]];
		struct ranked_row ranked = rank_row(sheet, table, row);
		if (frame->line == 0 || !*frame->file || ranked.rank == SHEET_WHOLE)
			continue;
		VEC_PUSH(&sheet->lines, ranked);
		VEC_FOREACH(metric, &sheet->metrics)
			metric->has_lines |= usage_at(table, row, metric->id)->total.value > 0;
	}
	VEC_SORT_BY(&sheet->lines, rank);
}

struct sheet sheet_of(const struct exhibit *exhibit)
{
	const struct profile *profile = exhibit_profile(exhibit);
	struct sheet sheet = {
		.exhibit = exhibit,
		.profile = profile,
		.has_paths = !exhibit->causal && strcmp(profile->kind, KIND_PREDICT) != 0,
	};
	VEC_FOREACH(function, &profile->functions)
		sheet.knows_program |=
			module_is_program(&profile->modules.items[function->module.index]);
	choose_metrics(&sheet);
	prefer_telling_metric(&sheet);
	add_up_functions(&sheet);
	sheet.functions = rank_table(&sheet, &sheet.views.functions);
	rank_lines(&sheet);
	if (sheet.has_paths)
		add_edges(&sheet);
	sheet.ranked_edges = rank_table(&sheet, &sheet.edge_values);
	return sheet;
}

void sheet_release(struct sheet *sheet)
{
	vec_release(&sheet->metrics);
	views_release(&sheet->views);
	vec_release(&sheet->functions);
	vec_release(&sheet->lines);
	free(sheet->calls);
	vec_release(&sheet->edges);
	usage_table_release(&sheet->edge_values);
	vec_release(&sheet->ranked_edges);
}
