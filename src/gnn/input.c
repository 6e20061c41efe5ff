#include "gnn/input.h"

#include <math.h>

/// A column that hardly varies, such as a rare flag, is not blown up to a deviation of 1.
static const double MIN_DEVIATION = 0.5;
/// Standardised values are clamped, so that a program unlike any seen cannot saturate the network.
static const float MAX_MAGNITUDE = 5;
/// Static frequencies are products of guesses: their extremes mean little.
static const float MAX_LOG_FREQUENCY = 20;
static const float FREQUENCY_TRUST = 0.5F;
/// The chance that a function runs though no call to it is known.
static const float LOG_UNCALLED = -16;

size_t input_width(struct gnn_schema schema, enum node_kind kind)
{
	const size_t widths[] = {schema.region_width, schema.function_width, schema.call_width};
	return widths[kind];
}

static float clamp(float value, float limit)
{
	return value > limit ? limit : value < -limit ? -limit : value;
}

/// The result borrows from the graph.
static struct tensor features_of(const struct gnn_graph *graph, enum node_kind kind)
{
	const size_t counts[] = {graph->regions.count, graph->functions.count, graph->calls.count};
	float *const given[] = {graph->region_features.items, graph->function_features.items,
				graph->call_features.items};
	return (struct tensor){counts[kind], input_width(graph->schema, kind), given[kind], NULL};
}

static void fit_kind(const struct gnn_graph *const *graphs, size_t count, enum node_kind kind,
		     struct input_scales *out)
{
	size_t width = input_width(graphs[0]->schema, kind);
	AUTO(memory_release) double *means = memory_new(width, sizeof(double));
	AUTO(memory_release) double *mean_squares = memory_new(width, sizeof(double));
	for (size_t i = 0; i < count; i++) {
		struct tensor raw = features_of(graphs[i], kind);
		for (size_t row = 0; row < raw.rows; row++) {
			double weight = 1.0 / (double)(raw.rows * count);
			for (size_t k = 0; k < width; k++) {
				double value = raw.values[row * width + k];
				means[k] += weight * value;
				mean_squares[k] += weight * value * value;
			}
		}
	}
	for (size_t k = 0; k < width; k++) {
		double deviation = sqrt(fmax(0, mean_squares[k] - means[k] * means[k]));
		VEC_PUSH(&out->columns[kind],
			 (struct column_scale){means[k], 1 / fmax(deviation, MIN_DEVIATION)});
	}
}

void input_scales_fit(const struct gnn_graph *const *graphs, size_t count, struct input_scales *out)
{
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		fit_kind(graphs, count, kind, out);
}

void input_scales_release(struct input_scales *scales)
{
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		vec_release(&scales->columns[kind]);
}

static struct tensor new_tensor(size_t rows, size_t width)
{
	return (struct tensor){rows, width, memory_new(rows * width, sizeof(float)), NULL};
}

static struct tensor standardised(struct tensor raw, const struct column_scale *scales)
{
	struct tensor out = new_tensor(raw.rows, raw.width);
	for (size_t row = 0; row < raw.rows; row++)
		for (size_t k = 0; k < raw.width; k++) {
			size_t at = row * raw.width + k;
			out.values[at] =
				clamp((raw.values[at] - scales[k].centre) * scales[k].factor,
				      MAX_MAGNITUDE);
		}
	return out;
}

static void add_weighted(struct input *input, enum link_kind kind, size_t from, size_t to,
			 float weight)
{
	VEC_PUSH(&input->links[kind], (struct link){from, to, weight});
}

static void add_link(struct input *input, enum link_kind kind, size_t from, size_t to)
{
	add_weighted(input, kind, from, to, 1);
}

/// Makes the weights of the links to each of `rows` rows sum to 1.
static void normalise(struct input *input, enum link_kind kind, size_t rows)
{
	AUTO(memory_release) double *totals = memory_new(rows, sizeof(double));
	VEC_FOREACH(link, &input->links[kind])
		totals[link->to] += link->weight;
	VEC_FOREACH(link, &input->links[kind])
		link->weight /= totals[link->to];
}

/// Returns for each region a weight that grows with its guessed frequency. The caller frees it.
static float *weigh_regions(const struct gnn_graph *graph)
{
	float *weights = memory_new(graph->regions.count, sizeof(*weights));
	for (size_t i = 0; i < graph->regions.count; i++) {
		struct gnn_region region = graph->regions.items[i];
		if (region.parent != NO_INDEX)
			weights[i] =
				clamp(weights[region.parent] + region.log_ratio, MAX_LOG_FREQUENCY);
	}
	for (size_t i = 0; i < graph->regions.count; i++)
		weights[i] = expf(FREQUENCY_TRUST * weights[i]);
	return weights;
}

static void link_functions(const struct gnn_graph *graph, struct input *input)
{
	struct tensor starts = input->priors[PRIOR_LOG_START] =
		new_tensor(graph->functions.count, 1);
	for (size_t i = 0; i < graph->functions.count; i++) {
		struct gnn_function function = graph->functions.items[i];
		starts.values[i] = function.is_root ? 0 : LOG_UNCALLED;
		if (function.is_root)
			add_link(input, ROOTS, i, i);
		if (!function.is_hub)
			add_link(input, FUNCTION_TO_PROGRAM, i, 0);
		add_link(input, PROGRAM_TO_FUNCTION, 0, i);
	}
}

static void link_regions(const struct gnn_graph *graph, struct input *input)
{
	AUTO(memory_release) float *weights = weigh_regions(graph);
	struct tensor ratios = input->priors[PRIOR_LOG_RATIO] = new_tensor(graph->regions.count, 1);
	struct tensor costs = input->priors[PRIOR_LOG_COST] = new_tensor(graph->regions.count, 1);
	for (size_t i = 0; i < graph->regions.count; i++) {
		struct gnn_region region = graph->regions.items[i];
		ratios.values[i] = clamp(region.log_ratio, MAX_LOG_FREQUENCY);
		costs.values[i] = clamp(region.log_cost, MAX_LOG_FREQUENCY);
		add_link(input, FUNCTION_TO_REGION, region.function, i);
		add_link(input, REGION_TO_FUNCTION, i, region.function);
		add_link(input, MEAN_REGION_TO_FUNCTION, i, region.function);
		add_weighted(input, MEAN_BUSY_REGION_TO_FUNCTION, i, region.function, weights[i]);
		if (input->has_edges && region.parent != NO_INDEX) {
			add_link(input, PARENT_TO_CHILD, region.parent, i);
			add_link(input, MEAN_CHILD_TO_PARENT, i, region.parent);
			add_link(input, BRANCHES, i, i);
		}
	}
	normalise(input, MEAN_CHILD_TO_PARENT, graph->regions.count);
	normalise(input, MEAN_REGION_TO_FUNCTION, graph->functions.count);
	normalise(input, MEAN_BUSY_REGION_TO_FUNCTION, graph->functions.count);
}

static uint32_t caller_of(const struct gnn_graph *graph, struct gnn_call call)
{
	return graph->regions.items[call.from_region].function;
}

static void link_calls(const struct gnn_graph *graph, struct input *input)
{
	for (size_t i = 0; i < graph->calls.count; i++) {
		struct gnn_call call = graph->calls.items[i];
		add_link(input, MEAN_CALLEE_TO_REGION, call.to_function, call.from_region);
		add_link(input, REGION_TO_CALL, call.from_region, i);
		add_link(input, CALLEE_TO_CALL, call.to_function, i);
	}
	normalise(input, MEAN_CALLEE_TO_REGION, graph->regions.count);
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void link_descents(const struct gnn_graph *graph, struct input *input)
{
	AUTO(vec_release) VEC(uint64_t) order = {0};
	for (uint32_t i = 0; i < graph->calls.count; i++) {
		struct gnn_call call = graph->calls.items[i];
		uint32_t position = graph->functions.items[caller_of(graph, call)].position;
		if (graph->functions.items[call.to_function].position > position)
			VEC_PUSH(&order, index_pair(position, i));
	}
	VEC_SORT(&order, compare_keys);

	struct tensor weights = input->priors[PRIOR_LOG_WEIGHT] = new_tensor(order.count, 1);
	for (size_t i = 0; i < order.count; i++) {
		uint32_t index = (uint32_t)order.items[i];
		struct gnn_call call = graph->calls.items[index];
		uint32_t caller = caller_of(graph, call);
		weights.values[i] = clamp(call.log_weight, MAX_LOG_FREQUENCY);
		add_link(input, DESCENTS, caller, call.to_function);
		add_link(input, DESCENT_TO_ASCENT, i, order.count - 1 - i);
		add_link(input, REGION_TO_DESCENT, call.from_region, i);
		add_link(input, CALLER_TO_DESCENT, caller, i);
		add_link(input, CALLEE_TO_DESCENT, call.to_function, i);
		add_link(input, DESCENT_TO_CALLER, i, caller);
		if (!call.is_certain)
			add_link(input, DOUBTFUL_CALL_TO_DESCENT, index, i);
	}
	for (size_t i = order.count; i-- > 0;) {
		struct link descent = input->links[DESCENTS].items[i];
		add_link(input, ASCENTS, descent.to, descent.from);
	}
}

void input_prepare(const struct gnn_graph *graph, const struct input_scales *scales,
		   bool with_edges, struct input *out)
{
	*out = (struct input){.has_edges = with_edges, .priors[PRIOR_LOG_WEIGHT].width = 1};
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		out->features[kind] =
			standardised(features_of(graph, kind), scales->columns[kind].items);
	link_functions(graph, out);
	link_regions(graph, out);
	if (with_edges) {
		link_calls(graph, out);
		link_descents(graph, out);
	}
}

void input_release(struct input *input)
{
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		free(input->features[kind].values);
	for (enum prior prior = 0; prior < PRIOR_COUNT; prior++)
		free(input->priors[prior].values);
	for (enum link_kind kind = 0; kind < LINK_KINDS; kind++)
		vec_release(&input->links[kind]);
}
