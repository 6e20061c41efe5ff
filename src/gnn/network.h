/// The graph neural network:
///
///  1. each region reads its own features, its function's and its callees';
///  2. regions exchange messages along each function's tree;
///  3. each function pools its regions, and each call reads its site and its callee;
///  4. each region and call guesses whether it runs and how often, and a whole run is worked out
///     from that (execution.h);
///  5. a small head corrects the result for each function.
#pragma once

#include "base/random.h"
#include "gnn/input.h"

enum {
	NETWORK_MAX_ROUNDS = 8,
	NETWORK_MAX_WIDTH = 1024,
};

struct network_shape {
	struct gnn_schema schema;
	/// The widths of the states.
	uint32_t region_state;
	uint32_t call_state;
	uint32_t function_state;
	/// The rounds of messages between regions.
	uint32_t region_rounds;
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

struct network_outputs {
	/// [functions][OUTPUT_COUNT]
	struct tensor functions;
	/// [regions][1]: the log odds that it runs if its parent does, and the logarithm of its
	/// runs for each of the parent's.
	struct tensor region_runs;
	struct tensor region_ratios;
};

/// Outputs near zero stand for typical counts, which is where an untrained network starts.
#define LOG_CALLS_CENTRE 3.0
#define LOG_CALLS_SCALE 4.0

static inline double network_log_calls(float output)
{
	return LOG_CALLS_CENTRE + LOG_CALLS_SCALE * output;
}

/// What keeps a training pass from learning its few programs by heart. All zero to predict.
struct network_hindrances {
	/// The probabilities of dropping one value of a function's state, and a feature in the
	/// whole program.
	float values;
	float columns;
	/// The most by which a loop's log trips are moved at random, so that the head learns to
	/// doubt them.
	float trip_noise;
	/// The part of the functions' errors that is kept from the guesses about regions.
	float shield;
};

/// One pass of one network.
struct network_pass {
	struct network_shape shape;
	/// [network_weight_count()]
	float *weights;
	/// While the tape is learning: where tape_backward() adds the weights' gradients.
	float *gradients;
	struct network_hindrances hindrances;
	/// May be NULL without hindrances.
	struct random *random;
};

size_t network_weight_count(struct network_shape shape);
/// Gives pass->weights their values before training, from pass->random.
void network_initialise(const struct network_pass *pass);
/// Rewinds the tape, and returns tensors on it.
struct network_outputs network_forward(const struct network_pass *pass, const struct input *input,
				       struct tape *tape);
