#include "analysis/cost_set.h"

#include "profile/facts.h"
#include "profile/imported.h"

/// Costs that follow one another and agree in all but their sites.
struct cost_run {
	struct thread_id thread;
	struct metric_id metric;
	uint32_t function;
	uint32_t called_function;
	uint64_t value;
};

static void add_run(struct cost_set *set, const struct cost_run *run)
{
	if (run->function == NO_INDEX)
		return;
	cost_graph_add(&set->functions, run->function, run->called_function, run->metric,
		       run->value);
	if (run->called_function == NO_INDEX)
		value_grid_add(&set->thread_sums, run->thread.index, run->metric, run->value);
	if (!set->by_thread)
		return;
	while (set->threads.count <= run->thread.index)
		VEC_PUSH(&set->threads, (struct cost_graph){0});
	cost_graph_add(&set->threads.items[run->thread.index], run->function, run->called_function,
		       run->metric, run->value);
}

void cost_set_add(struct cost_set *set, const struct profile *profile, const cost_list *costs)
{
	struct cost_run run = {.function = NO_INDEX};
	VEC_FOREACH(cost, costs) {
		uint32_t function = site_function(profile, cost->site).index;
		uint32_t called_function = NO_INDEX;
		if (cost_is_of_call(cost)) {
			called_function = site_function(profile, cost->callee).index;
			cost_graph_add(&set->calls, cost->site.index, cost->callee.index,
				       cost->metric, cost->value);
			// A jump to a split-off part of the function, or back to its start.
			if (called_function == function &&
			    !site_may_be_call(&profile->sites.items[cost->site.index]))
				continue;
		} else {
			value_grid_add(&set->own, cost->site.index, cost->metric, cost->value);
		}
		if (function != run.function || called_function != run.called_function ||
		    cost->thread.index != run.thread.index ||
		    cost->metric.index != run.metric.index) {
			add_run(set, &run);
			run = (struct cost_run){cost->thread, cost->metric, function,
						called_function, 0};
		}
		run.value += cost->value;
	}
	add_run(set, &run);
}

void cost_set_settle(struct cost_set *set, const struct profile *profile)
{
	AUTO(cost_graph_release) struct cost_graph entries = {0};
	VEC_FOREACH(edge, &set->calls.edges)
		cost_graph_add(&entries, edge->to, NO_INDEX, COST_CALLS, edge->calls);
	set->is_only_called = memory_new(profile->functions.count, sizeof(bool));
	// Other tools do not say where threads start.
	for (uint32_t i = 0; i < profile->functions.count && !profile_is_imported(profile); i++)
		set->is_only_called[i] =
			!profile_count(profile, FACT_OF_FUNCTION, i, FACT_STARTS_THREAD);
	// The first metric says how often the instruction ran.
	VEC_FOREACH(entry, &entries.edges)
		if (value_grid_get(&set->own, entry->from, (struct metric_id){0}) > entry->calls)
			set->is_only_called[site_function(profile, (struct site_id){entry->from})
						    .index] = false;
	set->functions.is_only_called = set->is_only_called;
	VEC_FOREACH(graph, &set->threads)
		graph->is_only_called = set->is_only_called;
}

cost_list cost_set_list(const struct cost_set *set)
{
	cost_list costs = {0};
	for (uint32_t metric = 0; metric < set->own.count; metric++) {
		const value_column *column = &set->own.items[metric];
		for (uint32_t site = 0; site < column->count; site++)
			if (column->items[site] > 0)
				VEC_PUSH(&costs, (struct cost){{0},
							       {site},
							       NO_SITE,
							       {metric},
							       column->items[site]});
	}
	for (size_t i = 0; i < set->calls.edges.count; i++) {
		const struct cost_edge *edge = &set->calls.edges.items[i];
		struct cost cost = {{0}, {edge->from}, {edge->to}, COST_CALLS, edge->calls};
		VEC_PUSH(&costs, cost);
		for (cost.metric.index = 0; cost.metric.index < set->calls.values.count;
		     cost.metric.index++) {
			cost.value = value_grid_get(&set->calls.values, i, cost.metric);
			if (cost.value > 0)
				VEC_PUSH(&costs, cost);
		}
	}
	return costs;
}

void cost_set_release(struct cost_set *set)
{
	value_grid_release(&set->own);
	cost_graph_release(&set->calls);
	cost_graph_release(&set->functions);
	value_grid_release(&set->thread_sums);
	VEC_FOREACH(graph, &set->threads)
		cost_graph_release(graph);
	vec_release(&set->threads);
	free(set->is_only_called);
}
