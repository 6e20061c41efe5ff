/// The graph neural network:
///
///  1. blocks exchange messages along each function's control-flow edges;
///  2. each function pools its blocks;
///  3. functions exchange messages both ways along the calls, which carry their blocks' states;
///  4. learned call counts are carried down the whole call graph, however deep it is;
///  5. a small head reads the outputs off each function's state.
#pragma once

#include "gnn/input.h"
#include "gnn/random.h"

enum {
	NETWORK_MAX_ROUNDS = 8,
	NETWORK_MAX_WIDTH = 1024,
};

struct network_shape {
	struct gnn_schema schema;
	/// The widths of the states.
	uint32_t block_state;
	uint32_t call_state;
	uint32_t function_state;
	/// The rounds of message passing.
	uint32_t block_rounds;
	uint32_t call_rounds;
};

/// The columns of the network's output.
enum network_output {
	/// The logarithm of the function's time, up to a constant of the program.
	OUTPUT_TIME,
	/// See network_log_calls().
	OUTPUT_CALLS,
	/// The log odds that the function runs.
	OUTPUT_RUNS,
	OUTPUT_COUNT,
};

/// Outputs near zero stand for typical counts, which is where an untrained network starts.
#define LOG_CALLS_CENTRE 6.0
#define LOG_CALLS_SCALE 4.0

static inline double network_log_calls(float output)
{
	return LOG_CALLS_CENTRE + LOG_CALLS_SCALE * output;
}

/// The probabilities with which a training pass does without things, so that the network does not
/// learn its few programs by heart. All zero to predict.
struct network_dropout {
	/// Single values of a function's features and states.
	float values;
	/// A feature, in all the blocks of the program.
	float block_columns;
	/// A feature, in all its functions or calls.
	float other_columns;
	/// A round of messages between functions.
	float call_rounds;
};

/// One pass of one network.
struct network_pass {
	struct network_shape shape;
	/// [network_weight_count()]
	float *weights;
	/// While the tape is learning: where tape_backward() adds the weights' gradients.
	float *gradients;
	struct network_dropout dropout;
	/// May be NULL if nothing is dropped.
	struct random *random;
};

size_t network_weight_count(struct network_shape shape);
/// Gives pass->weights their values before training, from pass->random.
void network_initialise(const struct network_pass *pass);
/// Rewinds the tape, and returns a tensor on it: [functions][OUTPUT_COUNT].
struct tensor network_forward(const struct network_pass *pass, const struct input *input,
			      struct tape *tape);
