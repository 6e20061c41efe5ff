#include "analysis/cost_stacks.h"

#include <sys/param.h>

enum {
	/// A piece of less than the whole over this is not divided again, but goes to the heaviest
	/// caller. That bounds the number of paths.
	FINEST_DIVISION = 20000,
	/// A path is cut here.
	MAX_PATH_DEPTH = 400,
	/// A small piece then keeps only this many. Cut paths share nothing, and a long chain of
	/// calls would have hundreds of stacks for each of its functions.
	SMALL_CUT_DEPTH = 8,
};

static struct stack_id push_function(struct profile *profile, struct stack_id parent,
				     uint32_t function)
{
	struct frame frame = {.function = {function}};
	return profile_intern_stack(profile, parent, profile_intern_frame(profile, frame));
}

void stack_set_add_functions(struct stack_set *stacks, const struct cost_graph *graph)
{
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct cost_edge *edge = &graph->edges.items[i];
		if (edge->to != NO_INDEX)
			continue;
		struct weight weight = {
			.stack = push_function(&stacks->profile, STACK_ROOT, edge->from)};
		for (; weight.metric.index < stacks->profile.metrics.count; weight.metric.index++) {
			weight.value = value_grid_get(&graph->values, i, weight.metric);
			if (weight.value > 0)
				VEC_PUSH(&stacks->weights, weight);
		}
	}
}

/// A part of a function's total.
struct origin {
	/// NO_INDEX for the part that no call led to.
	uint32_t caller;
	uint64_t value;
};

/// Heaviest first.
typedef VEC(struct origin) origin_list;

struct division {
	struct stack_set *stacks;
	struct metric_id metric;
	uint64_t finest;
	/// By function.
	origin_list *origins;
	bool *is_on_path;
	/// Innermost first.
	VEC(uint32_t) path;
};

static int compare_origins(const void *left, const void *right)
{
	const struct origin *a = left;
	const struct origin *b = right;
	return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->caller, b->caller);
}

static void find_origins(struct division *division, const struct cost_graph *graph,
			 const struct usage_table *usage)
{
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct cost_edge *edge = &graph->edges.items[i];
		uint64_t value = value_grid_get(&graph->values, i, division->metric);
		if (edge->to != NO_INDEX && edge->to != edge->from && value > 0)
			VEC_PUSH(&division->origins[edge->to], (struct origin){edge->from, value});
	}
	for (size_t row = 0; row < usage->keys.count; row++) {
		origin_list *origins = &division->origins[usage->keys.items[row]];
		uint64_t uncalled = usage_at(usage, row, division->metric)->total.value;
		VEC_FOREACH(origin, origins)
			uncalled -= MIN(uncalled, origin->value);
		if (uncalled > 0)
			VEC_PUSH(origins, (struct origin){NO_INDEX, uncalled});
		VEC_SORT(origins, compare_origins);
	}
}

static void add_path(struct division *division, struct stack_id base, uint64_t value)
{
	struct weight weight = {.stack = base, .metric = division->metric, .value = value};
	size_t depth = division->path.count;
	if (depth == MAX_PATH_DEPTH && value < division->finest)
		depth = SMALL_CUT_DEPTH;
	for (size_t i = depth; i-- > 0;)
		weight.stack = push_function(&division->stacks->profile, weight.stack,
					     division->path.items[i]);
	VEC_PUSH(&division->stacks->weights, weight);
}

static bool can_follow(const struct division *division, const struct origin *origin)
{
	return origin->caller == NO_INDEX || !division->is_on_path[origin->caller];
}

static void divide(struct division *division, uint32_t function, uint64_t value);

static void divide_among_callers(struct division *division, const origin_list *origins,
				 uint64_t value)
{
	uint64_t open_value = 0;
	VEC_FOREACH(origin, origins)
		open_value += can_follow(division, origin) ? origin->value : 0;
	if (open_value == 0 || division->path.count == MAX_PATH_DEPTH) {
		add_path(division, STACK_CUT, value);
		return;
	}
	for (const struct origin *origin = origins->items; value > 0; origin++) {
		if (!can_follow(division, origin))
			continue;
		uint64_t piece = (uint64_t)((unsigned __int128)value * origin->value / open_value);
		if (value < division->finest || piece == 0)
			piece = value;
		if (origin->caller == NO_INDEX)
			add_path(division, STACK_ROOT, piece);
		else
			divide(division, origin->caller, piece);
		value -= piece;
		open_value -= origin->value;
	}
}

static void divide(struct division *division, uint32_t function, uint64_t value)
{
	VEC_PUSH(&division->path, function);
	division->is_on_path[function] = true;
	divide_among_callers(division, &division->origins[function], value);
	division->is_on_path[function] = false;
	division->path.count--;
}

static void estimate_metric(struct stack_set *stacks, const struct cost_graph *graph,
			    const struct usage_table *usage, struct metric_id metric)
{
	size_t function_count = stacks->profile.functions.count;
	uint64_t whole = 0;
	for (size_t row = 0; row < usage->keys.count; row++)
		whole += usage_at(usage, row, metric)->self.value;
	struct division division = {
		.stacks = stacks,
		.metric = metric,
		.finest = whole / FINEST_DIVISION,
		.origins = memory_new(function_count, sizeof(origin_list)),
		.is_on_path = memory_new(function_count, sizeof(bool)),
	};
	find_origins(&division, graph, usage);
	for (size_t row = 0; row < usage->keys.count; row++) {
		uint64_t own = usage_at(usage, row, metric)->self.value;
		if (own > 0)
			divide(&division, usage->keys.items[row], own);
	}
	for (size_t i = 0; i < function_count; i++)
		vec_release(&division.origins[i]);
	free(division.origins);
	free(division.is_on_path);
	vec_release(&division.path);
}

void stack_set_add_estimated_paths(struct stack_set *stacks, const struct cost_graph *graph)
{
	size_t metric_count = stacks->profile.metrics.count;
	AUTO(usage_table_release) struct usage_table usage = cost_graph_usage(graph, metric_count);
	for (uint32_t metric = 0; metric < metric_count; metric++)
		estimate_metric(stacks, graph, &usage, (struct metric_id){metric});
}
