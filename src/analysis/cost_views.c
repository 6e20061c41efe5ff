#include "analysis/cost_views.h"

#include <sys/param.h>

#include "analysis/cost_set.h"

struct computation {
	const struct profile *profile;
	const struct cost_set *costs;
	struct views *views;
	/// By function: its row among the views' functions, or NO_INDEX.
	uint32_t *function_rows;
};

/// A usage table in the making.
struct tally {
	struct usage_table table;
	struct index_map rows;
};

static struct tally tally_begin(const struct computation *work)
{
	return (struct tally){.table.metric_count = work->profile->metrics.count};
}

/// Returns the key's usages by metric, valid until the next call.
static struct usage *tally_at(struct tally *tally, uint32_t key)
{
	uint32_t row = usage_table_row(&tally->table, &tally->rows, key);
	return usage_at(&tally->table, row, (struct metric_id){0});
}

static struct usage_table tally_end(struct tally *tally)
{
	index_map_release(&tally->rows);
	return tally->table;
}

static void tally_own(struct tally *tally, uint32_t key, const value_grid *values, size_t row)
{
	for (uint32_t metric = 0; metric < tally->table.metric_count; metric++) {
		uint64_t value = value_grid_get(values, row, (struct metric_id){metric});
		if (value == 0)
			continue;
		struct usage *usage = &tally_at(tally, key)[metric];
		usage->self.value += value;
		usage->total.value += value;
	}
}

static void tally_calls(struct tally *tally, uint32_t key, const struct cost_graph *graph,
			size_t edge)
{
	struct usage *usages = tally_at(tally, key);
	for (uint32_t metric = 0; metric < tally->table.metric_count; metric++) {
		usages[metric].self.samples += graph->edges.items[edge].calls;
		usages[metric].total.samples += graph->edges.items[edge].calls;
		usages[metric].total.value +=
			value_grid_get(&graph->values, edge, (struct metric_id){metric});
	}
}

static const struct usage *function_usages(const struct computation *work, uint32_t function)
{
	return usage_at(&work->views->functions, work->function_rows[function],
			(struct metric_id){0});
}

/// Under recursion, calls of different callees can be open at once, and their sum is too high.
static void limit_totals(struct usage *usages, const struct usage *limits, size_t metric_count)
{
	for (size_t metric = 0; metric < metric_count; metric++)
		usages[metric].total.value =
			MIN(usages[metric].total.value, limits[metric].total.value);
}

static void limit_rows(struct usage_table *table, const struct usage *limits)
{
	for (size_t row = 0; row < table->keys.count; row++)
		limit_totals(usage_at(table, row, (struct metric_id){0}), limits,
			     table->metric_count);
}

static void add_up_threads(const struct computation *work)
{
	size_t metric_count = work->profile->metrics.count;
	for (uint32_t i = 0; i < work->profile->threads.count; i++) {
		struct thread_view view = {.thread = {i},
					   .sums = memory_new(metric_count, sizeof(struct amount))};
		for (uint32_t metric = 0; metric < metric_count; metric++)
			view.sums[metric].value = value_grid_get(&work->costs->thread_sums, i,
								 (struct metric_id){metric});
		if (i < work->costs->threads.count)
			view.functions =
				cost_graph_usage(&work->costs->threads.items[i], metric_count);
		VEC_PUSH(&work->views->threads, view);
	}
}

static struct usage_table add_up_modules(const struct computation *work)
{
	struct tally tally = tally_begin(work);
	VEC_FOREACH(function, &work->views->functions.keys) {
		struct usage *sums =
			tally_at(&tally, work->profile->functions.items[*function].module.index);
		for (size_t metric = 0; metric < tally.table.metric_count; metric++)
			amount_add(&sums[metric].self,
				   function_usages(work, *function)[metric].self);
	}
	return tally_end(&tally);
}

/// `site_keys` gives each site's key, or NO_INDEX to leave it out.
static struct usage_table add_up_sites(const struct computation *work, const uint32_t *site_keys)
{
	struct tally tally = tally_begin(work);
	for (size_t site = 0; site < work->profile->sites.count; site++)
		if (site_keys[site] != NO_INDEX)
			tally_own(&tally, site_keys[site], &work->costs->own, site);
	const struct cost_graph *calls = &work->costs->calls;
	for (size_t edge = 0; edge < calls->edges.count; edge++) {
		uint32_t key = site_keys[calls->edges.items[edge].from];
		if (key != NO_INDEX)
			tally_calls(&tally, key, calls, edge);
	}
	return tally_end(&tally);
}

static struct usage_table add_up_lines(const struct computation *work, const bool *matches)
{
	const struct profile *profile = work->profile;
	AUTO(memory_release) uint32_t *frame_keys = views_line_keys(profile, matches);
	AUTO(memory_release) uint32_t *site_keys = indices_new(profile->sites.count);
	for (size_t i = 0; i < profile->sites.count; i++)
		site_keys[i] = frame_keys[profile->sites.items[i].frame.index];
	return add_up_sites(work, site_keys);
}

static struct usage_table add_up_all_lines(const struct computation *work)
{
	struct usage_table lines = add_up_lines(work, NULL);
	for (size_t row = 0; row < lines.keys.count; row++) {
		uint32_t function =
			work->profile->frames.items[lines.keys.items[row]].function.index;
		limit_totals(usage_at(&lines, row, (struct metric_id){0}),
			     function_usages(work, function), lines.metric_count);
	}
	return lines;
}

static struct usage_table add_up_instructions(const struct computation *work, const bool *matches)
{
	AUTO(memory_release) uint32_t *site_keys = indices_new(work->profile->sites.count);
	for (uint32_t i = 0; i < work->profile->sites.count; i++)
		if (matches[site_function(work->profile, (struct site_id){i}).index])
			site_keys[i] = i;
	return add_up_sites(work, site_keys);
}

static struct usage_table add_up_callers(const struct computation *work, const bool *matches)
{
	struct tally tally = tally_begin(work);
	const struct cost_graph *graph = &work->costs->functions;
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct cost_edge *edge = &graph->edges.items[i];
		if (edge->to != NO_INDEX && matches[edge->to])
			tally_calls(&tally, CALLER_FUNCTION + edge->from, graph, i);
	}
	return tally_end(&tally);
}

static struct usage_table add_up_callees(const struct computation *work, const bool *matches)
{
	struct tally tally = tally_begin(work);
	const struct cost_graph *graph = &work->costs->functions;
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct cost_edge *edge = &graph->edges.items[i];
		if (edge->to != NO_INDEX && matches[edge->from])
			tally_calls(&tally, edge->to, graph, i);
	}
	return tally_end(&tally);
}

/// Takes the matching functions as one.
static struct usage_table add_up_whole(const struct computation *work, const bool *matches,
				       const struct closeup *closeup)
{
	const struct cost_graph *graph = &work->costs->functions;
	uint32_t joined = closeup->functions.items[0].index;
	AUTO(cost_graph_release)
	struct cost_graph contracted = {
		.is_only_called = closeup->functions.count == 1 ? graph->is_only_called : NULL};
	for (size_t i = 0; i < graph->edges.count; i++) {
		struct cost_edge edge = graph->edges.items[i];
		edge.from = matches[edge.from] ? joined : edge.from;
		edge.to = edge.to != NO_INDEX && matches[edge.to] ? joined : edge.to;
		cost_graph_add(&contracted, edge.from, edge.to, COST_CALLS, edge.calls);
		for (struct metric_id metric = {0}; metric.index < graph->values.count;
		     metric.index++)
			cost_graph_add(&contracted, edge.from, edge.to, metric,
				       value_grid_get(&graph->values, i, metric));
	}
	struct tally whole = tally_begin(work);
	size_t metric_count = whole.table.metric_count;
	AUTO(usage_table_release)
	struct usage_table all = cost_graph_usage(&contracted, metric_count);
	for (size_t row = 0; row < all.keys.count; row++)
		for (uint32_t metric = 0; all.keys.items[row] == joined && metric < metric_count;
		     metric++)
			tally_at(&whole, 0)[metric] =
				*usage_at(&all, row, (struct metric_id){metric});
	return tally_end(&whole);
}

typedef struct usage_table closeup_adder(const struct computation *work, const bool *matches);

static struct error *add_up_closeup(const struct computation *work, const char *pattern,
				    closeup_adder *add_up_rows, struct closeup *closeup)
{
	if (!pattern)
		return NULL;
	AUTO(memory_release) bool *matches = views_match(work->views, pattern, closeup);
	if (closeup->functions.count == 0)
		return error_hint(error_new("no function that ran matches '%s'", pattern),
				  "`hotseat report --all` lists the functions; a * stands for any "
				  "text. What was inlined is part of its caller");
	closeup->whole = add_up_whole(work, matches, closeup);
	closeup->rows = add_up_rows(work, matches);
	limit_rows(&closeup->rows, closeup->whole.cells.items);
	return NULL;
}

struct error *views_compute_costs(const struct stack_set *stacks, const struct cost_set *costs,
				  const struct view_request *request, struct views *out)
{
	const struct profile *profile = &stacks->profile;
	*out = (struct views){
		.stacks = stacks,
		.costs = costs,
		.request = *request,
		.functions = cost_graph_usage(&costs->functions, profile->metrics.count),
		.only_inlined = memory_new(profile->functions.count, sizeof(bool)),
	};
	AUTO(memory_release) uint32_t *function_rows = indices_new(profile->functions.count);
	for (size_t row = 0; row < out->functions.keys.count; row++)
		function_rows[out->functions.keys.items[row]] = row;
	struct computation work = {profile, costs, out, function_rows};

	add_up_threads(&work);
	if (request->modules)
		out->modules = add_up_modules(&work);
	if (request->lines)
		out->lines = add_up_all_lines(&work);
	if (request->tree)
		out->tree = path_tree_build(profile, RECURSION_FOLDED);

	struct error *err = add_up_closeup(&work, request->callers, add_up_callers, &out->callers);
	if (!err)
		err = add_up_closeup(&work, request->callees, add_up_callees, &out->callees);
	if (!err)
		err = add_up_closeup(&work, request->source, add_up_lines, &out->source);
	if (!err)
		err = add_up_closeup(&work, request->disassembly, add_up_instructions,
				     &out->disassembly);
	return err;
}
