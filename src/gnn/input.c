#include "gnn/input.h"

#include <math.h>

#include "gnn/call_order.h"

/// A column that hardly varies, such as a rare flag, is not blown up to a deviation of 1.
static const double MIN_DEVIATION = 0.5;
/// Standardised values are clamped, so that a program unlike any seen cannot saturate the network.
static const float MAX_MAGNITUDE = 5;
/// Static frequencies are products of guesses: their extremes mean little.
static const float MAX_LOG_FREQUENCY = 20;
static const float FREQUENCY_TRUST = 0.5F;
/// The part of a caller's log count that reaches its callee.
static const float DESCENT_DAMPING = 0.9F;

static const size_t EXTRA_COLUMNS[NODE_KINDS] = {
	[NODE_BLOCK] = 1,
	[NODE_FUNCTION] = 1,
	[NODE_CALL] = 2,
};

size_t input_width(struct gnn_schema schema, enum node_kind kind)
{
	const size_t widths[] = {schema.block_width, schema.function_width, schema.call_width};
	return widths[kind] + EXTRA_COLUMNS[kind];
}

static float clamp(float value, float limit)
{
	return value > limit ? limit : value < -limit ? -limit : value;
}

static float block_log_frequency(const struct gnn_graph *graph, size_t block)
{
	return clamp(graph->blocks.items[block].log_frequency, MAX_LOG_FREQUENCY);
}

static void fill_extra_columns(const struct gnn_graph *graph, enum node_kind kind, size_t row,
			       float *columns)
{
	if (kind == NODE_BLOCK) {
		columns[0] = block_log_frequency(graph, row);
	} else if (kind == NODE_FUNCTION) {
		columns[0] = graph->functions.items[row].is_hub;
	} else {
		columns[0] = block_log_frequency(graph, graph->calls.items[row].from_block);
		columns[1] = clamp(graph->calls.items[row].log_weight, MAX_LOG_FREQUENCY);
	}
}

/// The caller frees the result's values.
static struct tensor raw_features(const struct gnn_graph *graph, enum node_kind kind)
{
	const size_t counts[] = {graph->blocks.count, graph->functions.count, graph->calls.count};
	const float *const given[] = {graph->block_features.items, graph->function_features.items,
				      graph->call_features.items};
	struct tensor raw = {.rows = counts[kind], .width = input_width(graph->schema, kind)};
	size_t given_width = raw.width - EXTRA_COLUMNS[kind];
	raw.values = memory_new(tensor_size(raw), sizeof(float));
	for (size_t row = 0; row < raw.rows; row++) {
		float *columns = raw.values + row * raw.width;
		for (size_t k = 0; k < given_width; k++)
			columns[k] = given[kind][row * given_width + k];
		fill_extra_columns(graph, kind, row, columns + given_width);
	}
	return raw;
}

static void fit_kind(const struct gnn_graph *const *graphs, size_t count, enum node_kind kind,
		     struct input_scales *out)
{
	size_t width = input_width(graphs[0]->schema, kind);
	AUTO(memory_release) double *means = memory_new(width, sizeof(double));
	AUTO(memory_release) double *mean_squares = memory_new(width, sizeof(double));
	for (size_t i = 0; i < count; i++) {
		struct tensor raw = raw_features(graphs[i], kind);
		for (size_t row = 0; row < raw.rows; row++) {
			double weight = 1.0 / (double)(raw.rows * count);
			for (size_t k = 0; k < width; k++) {
				double value = raw.values[row * width + k];
				means[k] += weight * value;
				mean_squares[k] += weight * value * value;
			}
		}
		free(raw.values);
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

static void standardise(struct tensor features, const struct column_scale *scales)
{
	for (size_t row = 0; row < features.rows; row++) {
		float *columns = features.values + row * features.width;
		for (size_t k = 0; k < features.width; k++)
			columns[k] = clamp((columns[k] - scales[k].centre) * scales[k].factor,
					   MAX_MAGNITUDE);
	}
}

static void add_link(link_list *links, size_t from, size_t to, float weight)
{
	VEC_PUSH(links, (struct link){from, to, weight});
}

/// Makes the weights of the links to each of `rows` rows sum to 1.
static void normalise(link_list *links, size_t rows)
{
	AUTO(memory_release) double *totals = memory_new(rows, sizeof(double));
	VEC_FOREACH(link, links)
		totals[link->to] += link->weight;
	VEC_FOREACH(link, links)
		link->weight /= totals[link->to];
}

static void link_blocks(const struct gnn_graph *graph, struct input *input)
{
	VEC_FOREACH(flow, &graph->flows) {
		add_link(flow->is_back ? &input->around_loops : &input->from_predecessors,
			 flow->from_block, flow->to_block, 1);
		add_link(flow->is_back ? &input->around_loops : &input->from_successors,
			 flow->to_block, flow->from_block, 1);
	}
	for (size_t block = 0; block < graph->blocks.count; block++) {
		uint32_t function = graph->blocks.items[block].function;
		add_link(&input->block_to_function, block, function, 1);
		add_link(&input->busy_block_to_function, block, function,
			 expf(FREQUENCY_TRUST * block_log_frequency(graph, block)));
	}
	normalise(&input->from_predecessors, graph->blocks.count);
	normalise(&input->from_successors, graph->blocks.count);
	normalise(&input->around_loops, graph->blocks.count);
	normalise(&input->block_to_function, graph->functions.count);
	normalise(&input->busy_block_to_function, graph->functions.count);
}

static void link_calls(const struct gnn_graph *graph, struct input *input)
{
	for (size_t index = 0; index < graph->calls.count; index++) {
		struct gnn_call call = graph->calls.items[index];
		uint32_t caller = graph->blocks.items[call.from_block].function;
		add_link(&input->block_to_call, call.from_block, index, 1);
		add_link(&input->caller_to_call, caller, index, 1);
		add_link(&input->callee_to_call, call.to_function, index, 1);
		add_link(&input->call_to_callee, index, call.to_function, 1);
		add_link(&input->call_to_caller, index, caller,
			 expf(FREQUENCY_TRUST * block_log_frequency(graph, call.from_block)));
	}
	normalise(&input->call_to_callee, graph->functions.count);
	normalise(&input->call_to_caller, graph->functions.count);

	AUTO(vec_release) call_list order = {0};
	call_order_find(graph, &order);
	for (size_t descent = 0; descent < order.count; descent++) {
		struct gnn_call call = graph->calls.items[order.items[descent]];
		add_link(&input->descents, graph->blocks.items[call.from_block].function,
			 call.to_function, DESCENT_DAMPING);
		add_link(&input->call_to_descent, order.items[descent], descent, 1);
	}
}

void input_prepare(const struct gnn_graph *graph, const struct input_scales *scales,
		   struct input *out)
{
	*out = (struct input){0};
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++) {
		out->features[kind] = raw_features(graph, kind);
		standardise(out->features[kind], scales->columns[kind].items);
	}
	link_blocks(graph, out);
	link_calls(graph, out);
}

void input_release(struct input *input)
{
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		free(input->features[kind].values);
	link_list *const lists[] = {
		&input->from_predecessors,
		&input->from_successors,
		&input->around_loops,
		&input->block_to_function,
		&input->busy_block_to_function,
		&input->block_to_call,
		&input->caller_to_call,
		&input->callee_to_call,
		&input->call_to_callee,
		&input->call_to_caller,
		&input->descents,
		&input->call_to_descent,
	};
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		vec_release(lists[i]);
}
