#include "gnn/network.h"

#include <math.h>

#include "gnn/layers.h"

/// How many call counts are carried down the call graph side by side.
enum {
	COUNT_CHANNELS = 4
};

/// The starting size of a matrix's weights, relative to one that keeps its input's magnitude.
static const float GAIN_MAIN = 1;
static const float GAIN_BRANCH = 0.4F;
static const float GAIN_OUTPUT = 0.1F;

/// bias + in x matrix.
struct affine {
	struct tensor matrix;
	struct tensor bias;
};

struct block_round {
	struct affine own;
	struct tensor from_predecessors;
	struct tensor from_successors;
	struct tensor around_loops;
};

struct call_round {
	struct tensor caller_to_call;
	struct tensor callee_to_call;
	struct affine own;
	struct tensor mean_of_callers;
	struct tensor most_of_callers;
	struct tensor mean_of_callees;
};

/// Views of the flat array of weights. Their order in it is part of the model file's format.
struct weights {
	struct affine block_input;
	struct block_round block_rounds[NETWORK_MAX_ROUNDS];

	struct affine function_input;
	struct tensor mean_of_blocks;
	struct tensor mean_of_busy_blocks;
	struct tensor most_of_blocks;

	struct affine call_input;
	struct tensor block_to_call;
	struct call_round call_rounds[NETWORK_MAX_ROUNDS];

	struct affine count_source;
	struct affine count_gain;

	struct affine head_hidden;
	struct tensor head_counts;
	struct affine output;
	struct tensor output_counts;
	struct tensor output_features;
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
	size_t block = shape.block_state;
	size_t call = shape.call_state;
	size_t function = shape.function_state;
	for (size_t i = 0; i < shape.block_rounds; i++) {
		struct block_round *round = &weights->block_rounds[i];
		round->own = allot_affine(from, block, block, GAIN_BRANCH);
		round->from_predecessors = allot_matrix(from, block, block, GAIN_BRANCH);
		round->from_successors = allot_matrix(from, block, block, GAIN_BRANCH);
		round->around_loops = allot_matrix(from, block, block, GAIN_BRANCH);
	}
	for (size_t i = 0; i < shape.call_rounds; i++) {
		struct call_round *round = &weights->call_rounds[i];
		round->caller_to_call = allot_matrix(from, function, call, GAIN_BRANCH);
		round->callee_to_call = allot_matrix(from, function, call, GAIN_BRANCH);
		round->own = allot_affine(from, function, function, GAIN_BRANCH);
		round->mean_of_callers = allot_matrix(from, call, function, GAIN_BRANCH);
		round->most_of_callers = allot_matrix(from, call, function, GAIN_BRANCH);
		round->mean_of_callees = allot_matrix(from, call, function, GAIN_BRANCH);
	}
}

static struct weights allot_weights(struct allotment *from)
{
	struct network_shape shape = from->pass->shape;
	size_t block = shape.block_state;
	size_t call = shape.call_state;
	size_t function = shape.function_state;
	size_t block_features = input_width(shape.schema, NODE_BLOCK);
	size_t call_features = input_width(shape.schema, NODE_CALL);
	size_t function_features = input_width(shape.schema, NODE_FUNCTION);

	struct weights weights = {0};
	weights.block_input = allot_affine(from, block_features, block, GAIN_MAIN);
	weights.function_input = allot_affine(from, function_features, function, GAIN_MAIN);
	weights.mean_of_blocks = allot_matrix(from, block, function, GAIN_BRANCH);
	weights.mean_of_busy_blocks = allot_matrix(from, block, function, GAIN_BRANCH);
	weights.most_of_blocks = allot_matrix(from, block, function, GAIN_BRANCH);
	weights.call_input = allot_affine(from, call_features, call, GAIN_MAIN);
	weights.block_to_call = allot_matrix(from, block, call, GAIN_BRANCH);
	allot_rounds(from, &weights);
	weights.count_source = allot_affine(from, function, COUNT_CHANNELS, GAIN_OUTPUT);
	weights.count_gain = allot_affine(from, call, COUNT_CHANNELS, GAIN_OUTPUT);
	weights.head_hidden = allot_affine(from, function, function, GAIN_MAIN);
	weights.head_counts = allot_matrix(from, COUNT_CHANNELS, function, GAIN_OUTPUT);
	weights.output = allot_affine(from, function, OUTPUT_COUNT, GAIN_OUTPUT);
	weights.output_counts = allot_matrix(from, COUNT_CHANNELS, OUTPUT_COUNT, GAIN_OUTPUT);
	weights.output_features = allot_matrix(from, function_features, OUTPUT_COUNT, 0);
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
	if (run->pass->dropout.values == 0)
		return in;
	return layer_dropout(run->tape, in, run->pass->dropout.values, run->pass->random);
}

static struct tensor features_of(const struct run *run, enum node_kind kind)
{
	struct network_dropout dropout = run->pass->dropout;
	float rate = kind == NODE_BLOCK ? dropout.block_columns : dropout.other_columns;
	if (rate == 0)
		return run->input->features[kind];
	return layer_drop_columns(run->tape, run->input->features[kind], rate, run->pass->random);
}

static bool drops_call_round(const struct network_pass *pass)
{
	return pass->dropout.call_rounds > 0 &&
	       random_unit(pass->random) < pass->dropout.call_rounds;
}

/// out += (the rows of `in`, gathered along the links) x matrix. The two steps commute, so the
/// product is taken on the side that has fewer rows.
static void add_messages(const struct run *run, struct tensor in, const link_list *links,
			 struct tensor matrix, struct tensor out)
{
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
static void add_strongest(const struct run *run, struct tensor in, const link_list *links,
			  struct tensor matrix, struct tensor out)
{
	layer_add_product(run->tape, layer_maximum(run->tape, in, links, out.rows), matrix, out);
}

/// Returns [blocks][block_state].
static struct tensor read_blocks(const struct run *run)
{
	const struct input *input = run->input;
	struct tensor blocks = apply(run, run->weights.block_input, features_of(run, NODE_BLOCK));
	layer_rectify(run->tape, blocks);
	for (size_t i = 0; i < run->pass->shape.block_rounds; i++) {
		const struct block_round *round = &run->weights.block_rounds[i];
		struct tensor next = apply(run, round->own, blocks);
		add_messages(run, blocks, &input->from_predecessors, round->from_predecessors,
			     next);
		add_messages(run, blocks, &input->from_successors, round->from_successors, next);
		add_messages(run, blocks, &input->around_loops, round->around_loops, next);
		layer_add(run->tape, blocks, next);
		layer_rectify(run->tape, next);
		blocks = next;
	}
	return blocks;
}

/// Returns [functions][function_state].
static struct tensor pool_blocks(const struct run *run, struct tensor features,
				 struct tensor blocks)
{
	const struct input *input = run->input;
	const struct weights *weights = &run->weights;
	struct tensor functions = apply(run, weights->function_input, features);
	add_messages(run, blocks, &input->block_to_function, weights->mean_of_blocks, functions);
	add_messages(run, blocks, &input->busy_block_to_function, weights->mean_of_busy_blocks,
		     functions);
	add_strongest(run, blocks, &input->block_to_function, weights->most_of_blocks, functions);
	layer_rectify(run->tape, functions);
	return drop(run, functions);
}

/// What each call makes of its site and its two ends. Returns [calls][call_state].
static struct tensor read_calls(const struct run *run, const struct call_round *round,
				struct tensor sites, struct tensor functions)
{
	struct tensor calls = tape_tensor(run->tape, sites.rows, sites.width);
	layer_add(run->tape, sites, calls);
	add_messages(run, functions, &run->input->caller_to_call, round->caller_to_call, calls);
	add_messages(run, functions, &run->input->callee_to_call, round->callee_to_call, calls);
	layer_rectify(run->tape, calls);
	return calls;
}

/// Returns the functions' next states, [functions][function_state].
static struct tensor hear_calls(const struct run *run, const struct call_round *round,
				struct tensor calls, struct tensor functions)
{
	const struct input *input = run->input;
	struct tensor next = apply(run, round->own, functions);
	add_messages(run, calls, &input->call_to_callee, round->mean_of_callers, next);
	add_strongest(run, calls, &input->call_to_callee, round->most_of_callers, next);
	add_messages(run, calls, &input->call_to_caller, round->mean_of_callees, next);
	layer_add(run->tape, functions, next);
	layer_rectify(run->tape, next);
	return next;
}

/// Returns [functions][COUNT_CHANNELS].
static struct tensor carry_counts(const struct run *run, struct tensor calls,
				  struct tensor functions)
{
	const struct input *input = run->input;
	struct tensor sources = apply(run, run->weights.count_source, functions);
	struct tensor gains = tape_tensor(run->tape, input->descents.count, COUNT_CHANNELS);
	layer_add_gathered(run->tape, apply(run, run->weights.count_gain, calls),
			   &input->call_to_descent, gains);
	return layer_propagate(run->tape, sources, gains, &input->descents);
}

/// Returns [functions][OUTPUT_COUNT].
static struct tensor read_outputs(const struct run *run, struct tensor features,
				  struct tensor functions, struct tensor counts)
{
	const struct weights *weights = &run->weights;
	struct tensor hidden = apply(run, weights->head_hidden, functions);
	layer_add_product(run->tape, counts, weights->head_counts, hidden);
	layer_rectify(run->tape, hidden);

	struct tensor outputs = apply(run, weights->output, drop(run, hidden));
	layer_add_product(run->tape, counts, weights->output_counts, outputs);
	layer_add_product(run->tape, features, weights->output_features, outputs);
	return outputs;
}

struct tensor network_forward(const struct network_pass *pass, const struct input *input,
			      struct tape *tape)
{
	tape_rewind(tape);
	struct run run = {pass, input, tape, allot_weights(&(struct allotment){.pass = pass})};

	struct tensor blocks = read_blocks(&run);
	struct tensor features = drop(&run, features_of(&run, NODE_FUNCTION));
	struct tensor functions = pool_blocks(&run, features, blocks);

	struct tensor sites = apply(&run, run.weights.call_input, features_of(&run, NODE_CALL));
	add_messages(&run, blocks, &input->block_to_call, run.weights.block_to_call, sites);
	struct tensor calls = sites;
	for (size_t i = 0; i < pass->shape.call_rounds; i++) {
		calls = read_calls(&run, &run.weights.call_rounds[i], sites, functions);
		if (!drops_call_round(pass))
			functions = hear_calls(&run, &run.weights.call_rounds[i], calls, functions);
	}
	return read_outputs(&run, features, functions, carry_counts(&run, calls, functions));
}
