#include "gnn/network.h"

#include <math.h>
#include <string.h>

#include "gnn/execution.h"
#include "gnn/layers.h"

/// The starting size of a matrix's weights, relative to one that keeps its input's magnitude.
static const float GAIN_MAIN = 1;
static const float GAIN_BRANCH = 0.4F;
static const float GAIN_OUTPUT = 0.1F;

/// bias + in x matrix.
struct affine {
	struct tensor matrix;
	struct tensor bias;
};

struct region_round {
	struct affine own;
	struct tensor from_parent;
	struct tensor from_children;
};

/// Views of the flat array of weights. Their order in it is part of the model file's format.
struct weights {
	struct affine function_input;

	struct affine region_input;
	struct tensor function_to_region;
	struct tensor callees_to_region;
	struct region_round region_rounds[NETWORK_MAX_ROUNDS];

	struct tensor mean_of_regions;
	struct tensor mean_of_busy_regions;
	struct tensor most_of_regions;

	struct affine call_input;
	struct tensor region_to_call;
	struct tensor callee_to_call;

	struct affine guesses[GUESS_COUNT];

	struct affine head_hidden;
	struct tensor head_measures;
	struct affine output;
	struct tensor output_measures;
	struct tensor output_features;
};

/// Whose state each guess is read from, and what it is while the weights are zero.
static const struct {
	enum node_kind kind;
	float start;
} GUESSES[GUESS_COUNT] = {
	[GUESS_REGION_RUNS] = {NODE_REGION, 1}, [GUESS_REGION_RATIO] = {NODE_REGION, 0},
	[GUESS_CALL_RUNS] = {NODE_CALL, 1},	[GUESS_CALL_WEIGHT] = {NODE_CALL, 0},
	[GUESS_RECURSION] = {NODE_FUNCTION, 0},
};

/// What the measures add to the outputs while the weights are zero, which is where they decay to.
static const float TRUST[MEASURE_COUNT][OUTPUT_COUNT] = {
	[MEASURE_CHANCE] = {[OUTPUT_TIME] = 0.3F, [OUTPUT_RUNS] = 1},
	[MEASURE_CALLS][OUTPUT_CALLS] = 0.2F / LOG_CALLS_SCALE,
	[MEASURE_STOPS][OUTPUT_TIME] = 0.1F,
};

/// Hands out consecutive parts of a pass's weights.
struct allotment {
	const struct network_pass *pass;
	bool initialises;
	size_t used;
};

static struct tensor allot_matrix(struct allotment *allotment, size_t rows, size_t width,
				  float gain)
{
	const struct network_pass *pass = allotment->pass;
	struct tensor matrix = {
		.rows = rows,
		.width = width,
		.values = pass->weights ? pass->weights + allotment->used : NULL,
		.gradients = pass->gradients ? pass->gradients + allotment->used : NULL,
	};
	allotment->used += tensor_size(matrix);
	if (allotment->initialises && matrix.values) {
		float limit = gain * sqrtf(3 / (float)rows);
		for (size_t i = 0; i < tensor_size(matrix); i++)
			matrix.values[i] = limit * (2 * random_unit(pass->random) - 1);
	}
	return matrix;
}

static struct affine allot_affine(struct allotment *allotment, size_t rows, size_t width,
				  float gain)
{
	struct affine affine;
	affine.matrix = allot_matrix(allotment, rows, width, gain);
	affine.bias = allot_matrix(allotment, 1, width, 0);
	return affine;
}

static void allot_rounds(struct allotment *from, struct weights *weights)
{
	struct network_shape shape = from->pass->shape;
	size_t region = shape.region_state;
	for (size_t i = 0; i < shape.region_rounds; i++) {
		struct region_round *round = &weights->region_rounds[i];
		round->own = allot_affine(from, region, region, GAIN_BRANCH);
		round->from_parent = allot_matrix(from, region, region, GAIN_BRANCH);
		round->from_children = allot_matrix(from, region, region, GAIN_BRANCH);
	}
}

static struct weights allot_weights(struct allotment *from)
{
	struct network_shape shape = from->pass->shape;
	size_t region = shape.region_state;
	size_t call = shape.call_state;
	size_t function = shape.function_state;
	const size_t states[] = {
		[NODE_REGION] = region, [NODE_FUNCTION] = function, [NODE_CALL] = call};
	struct gnn_schema inputs = shape.schema;

	struct weights weights = {0};
	weights.function_input = allot_affine(from, inputs.function_width, function, GAIN_MAIN);
	weights.region_input = allot_affine(from, inputs.region_width, region, GAIN_MAIN);
	weights.function_to_region = allot_matrix(from, function, region, GAIN_BRANCH);
	weights.callees_to_region = allot_matrix(from, function, region, GAIN_BRANCH);
	weights.mean_of_regions = allot_matrix(from, region, function, GAIN_BRANCH);
	weights.mean_of_busy_regions = allot_matrix(from, region, function, GAIN_BRANCH);
	weights.most_of_regions = allot_matrix(from, region, function, GAIN_BRANCH);
	weights.call_input = allot_affine(from, inputs.call_width, call, GAIN_MAIN);
	weights.region_to_call = allot_matrix(from, region, call, GAIN_BRANCH);
	weights.callee_to_call = allot_matrix(from, function, call, GAIN_BRANCH);
	allot_rounds(from, &weights);
	for (enum guess guess = 0; guess < GUESS_COUNT; guess++)
		weights.guesses[guess] =
			allot_affine(from, states[GUESSES[guess].kind], 1, GAIN_OUTPUT);
	weights.head_hidden = allot_affine(from, function, function, GAIN_MAIN);
	weights.head_measures = allot_matrix(from, MEASURE_COUNT, function, GAIN_BRANCH);
	weights.output = allot_affine(from, function, OUTPUT_COUNT, GAIN_OUTPUT);
	weights.output_measures = allot_matrix(from, MEASURE_COUNT, OUTPUT_COUNT, 0);
	weights.output_features = allot_matrix(from, inputs.function_width, OUTPUT_COUNT, 0);
	return weights;
}

size_t network_weight_count(struct network_shape shape)
{
	struct allotment allotment = {.pass = &(struct network_pass){.shape = shape}};
	allot_weights(&allotment);
	return allotment.used;
}

void network_initialise(const struct network_pass *pass)
{
	allot_weights(&(struct allotment){.pass = pass, .initialises = true});
}

/// What every stage of a pass needs.
struct run {
	const struct network_pass *pass;
	const struct input *input;
	struct tape *tape;
	struct weights weights;
};

static struct tensor apply(const struct run *run, struct affine affine, struct tensor in)
{
	struct tensor out = tape_tensor(run->tape, in.rows, affine.bias.width);
	layer_add_bias(run->tape, affine.bias, out);
	layer_add_product(run->tape, in, affine.matrix, out);
	return out;
}

static struct tensor drop(const struct run *run, struct tensor in)
{
	if (run->pass->hindrances.values == 0)
		return in;
	return layer_dropout(run->tape, in, run->pass->hindrances.values, run->pass->random);
}

/// Reads the features of one kind of node.
static struct tensor read_features(const struct run *run, struct affine affine, enum node_kind kind)
{
	float rate = run->pass->hindrances.columns;
	if (rate > 0)
		affine.matrix = layer_drop_rows(run->tape, affine.matrix, rate, run->pass->random);
	return apply(run, affine, run->input->features[kind]);
}

/// out += (the rows of `in`, gathered along the links) x matrix. The two steps commute, so the
/// product is taken on the side that has fewer rows.
static void add_messages(const struct run *run, struct tensor in, enum link_kind kind,
			 struct tensor matrix, struct tensor out)
{
	const link_list *links = &run->input->links[kind];
	if (in.rows < out.rows) {
		struct tensor messages = tape_tensor(run->tape, in.rows, out.width);
		layer_add_product(run->tape, in, matrix, messages);
		layer_add_gathered(run->tape, messages, links, out);
	} else {
		struct tensor gathered = tape_tensor(run->tape, out.rows, in.width);
		layer_add_gathered(run->tape, in, links, gathered);
		layer_add_product(run->tape, gathered, matrix, out);
	}
}

/// Like add_messages(), but only the largest value of each column gets through.
static void add_strongest(const struct run *run, struct tensor in, enum link_kind kind,
			  struct tensor matrix, struct tensor out)
{
	layer_add_product(run->tape,
			  layer_maximum(run->tape, in, &run->input->links[kind], out.rows), matrix,
			  out);
}

/// Returns [regions][region_state].
static struct tensor read_regions(const struct run *run, struct tensor functions)
{
	const struct weights *weights = &run->weights;
	struct tensor regions = read_features(run, weights->region_input, NODE_REGION);
	add_messages(run, functions, FUNCTION_TO_REGION, weights->function_to_region, regions);
	add_messages(run, functions, MEAN_CALLEE_TO_REGION, weights->callees_to_region, regions);
	layer_rectify(run->tape, regions);
	for (size_t i = 0; i < run->pass->shape.region_rounds; i++) {
		const struct region_round *round = &weights->region_rounds[i];
		struct tensor next = apply(run, round->own, regions);
		add_messages(run, regions, PARENT_TO_CHILD, round->from_parent, next);
		add_messages(run, regions, MEAN_CHILD_TO_PARENT, round->from_children, next);
		layer_add(run->tape, regions, 1, next);
		layer_rectify(run->tape, next);
		regions = next;
	}
	return regions;
}

/// Returns the functions' next states, [functions][function_state].
static struct tensor pool_regions(const struct run *run, struct tensor functions,
				  struct tensor regions)
{
	const struct weights *weights = &run->weights;
	struct tensor next = tape_tensor(run->tape, functions.rows, functions.width);
	layer_add(run->tape, functions, 1, next);
	add_messages(run, regions, MEAN_REGION_TO_FUNCTION, weights->mean_of_regions, next);
	add_messages(run, regions, MEAN_BUSY_REGION_TO_FUNCTION, weights->mean_of_busy_regions,
		     next);
	add_strongest(run, regions, REGION_TO_FUNCTION, weights->most_of_regions, next);
	layer_rectify(run->tape, next);
	return drop(run, next);
}

/// What each call makes of its site and its callee. Returns [calls][call_state].
static struct tensor read_calls(const struct run *run, struct tensor regions,
				struct tensor functions)
{
	const struct weights *weights = &run->weights;
	struct tensor calls = read_features(run, weights->call_input, NODE_CALL);
	add_messages(run, regions, REGION_TO_CALL, weights->region_to_call, calls);
	add_messages(run, functions, CALLEE_TO_CALL, weights->callee_to_call, calls);
	layer_rectify(run->tape, calls);
	return calls;
}

static struct tensor make_guess(const struct run *run, enum guess guess, struct tensor states)
{
	struct tensor out = tape_tensor(run->tape, states.rows, 1);
	for (size_t row = 0; row < out.rows; row++)
		out.values[row] = GUESSES[guess].start;
	layer_add_bias(run->tape, run->weights.guesses[guess].bias, out);
	layer_add_dot(run->tape, states, run->weights.guesses[guess].matrix, out);
	return out;
}

static void add_trusted(const struct run *run, struct tensor measures, struct tensor outputs)
{
	// The product wants somewhere to put these gradients, which nobody reads.
	struct tensor trust = tape_tensor(run->tape, MEASURE_COUNT, OUTPUT_COUNT);
	memcpy(trust.values, TRUST, sizeof(TRUST));
	layer_add_product(run->tape, measures, trust, outputs);
}

/// Returns [functions][OUTPUT_COUNT].
static struct tensor read_outputs(const struct run *run, struct tensor functions,
				  struct tensor measures)
{
	const struct weights *weights = &run->weights;
	struct tensor squashed = layer_curve(run->tape, measures, curve_squash);
	struct tensor hidden = apply(run, weights->head_hidden, functions);
	layer_add_product(run->tape, squashed, weights->head_measures, hidden);
	layer_rectify(run->tape, hidden);

	struct tensor outputs = apply(run, weights->output, drop(run, hidden));
	layer_add_product(run->tape, squashed, weights->output_measures, outputs);
	layer_add_product(run->tape, run->input->features[NODE_FUNCTION], weights->output_features,
			  outputs);
	if (run->input->has_edges)
		add_trusted(run, measures, outputs);
	return outputs;
}

/// The measured counts of regions are what should shape the guesses about them: a program has
/// thousands of those, and only a few hot functions. So the solver gets a copy that passes back
/// only a part of its gradient.
static struct tensor shielded(const struct run *run, struct tensor guess)
{
	struct tensor copy = tape_tensor(run->tape, guess.rows, 1);
	float shield = run->pass->hindrances.shield;
	layer_add(run->tape, (struct tensor){guess.rows, 1, guess.values, NULL}, shield, copy);
	layer_add(run->tape, guess, 1 - shield, copy);
	return copy;
}

static void disturb_trips(const struct run *run, struct tensor ratios)
{
	float reach = run->pass->hindrances.trip_noise;
	for (size_t i = 0; reach > 0 && i < ratios.rows; i++)
		if (run->input->priors[PRIOR_LOG_RATIO].values[i] > 0)
			ratios.values[i] += reach * (2 * random_unit(run->pass->random) - 1);
}

struct network_outputs network_forward(const struct network_pass *pass, const struct input *input,
				       struct tape *tape)
{
	tape_rewind(tape);
	struct run run = {pass, input, tape, allot_weights(&(struct allotment){.pass = pass})};

	struct tensor states[NODE_KINDS];
	struct tensor functions = read_features(&run, run.weights.function_input, NODE_FUNCTION);
	layer_rectify(tape, functions);
	states[NODE_REGION] = read_regions(&run, functions);
	states[NODE_FUNCTION] = pool_regions(&run, functions, states[NODE_REGION]);
	states[NODE_CALL] = read_calls(&run, states[NODE_REGION], states[NODE_FUNCTION]);

	struct tensor guesses[GUESS_COUNT];
	for (enum guess guess = 0; guess < GUESS_COUNT; guess++)
		guesses[guess] = make_guess(&run, guess, states[GUESSES[guess].kind]);
	struct network_outputs outputs = {
		.region_runs = guesses[GUESS_REGION_RUNS],
		.region_ratios = tape_tensor(tape, states[NODE_REGION].rows, 1),
	};
	layer_add(tape, input->priors[PRIOR_LOG_RATIO], 1, outputs.region_ratios);
	layer_add(tape, guesses[GUESS_REGION_RATIO], 1, outputs.region_ratios);

	guesses[GUESS_REGION_RUNS] = shielded(&run, guesses[GUESS_REGION_RUNS]);
	guesses[GUESS_REGION_RATIO] = shielded(&run, guesses[GUESS_REGION_RATIO]);
	disturb_trips(&run, guesses[GUESS_REGION_RATIO]);
	outputs.functions =
		read_outputs(&run, states[NODE_FUNCTION], execution_solve(tape, input, guesses));
	return outputs;
}
