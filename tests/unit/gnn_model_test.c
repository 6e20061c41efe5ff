/// The whole network: its gradients, what it can learn, and its file.
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "gnn/ensemble.h"
#include "gnn/execution.h"
#include "gnn/loss.h"
#include "gnn/train.h"
#include "support.h"

enum {
	/// Each caller has a leaf of its own, which is function CALLERS + its number.
	CALLERS = 8,
	FUNCTIONS = 2 * CALLERS,
	PROGRAMS = 12,
	HOT_CALLS = 1000000,
};

static const struct gnn_schema SCHEMA = {7, .region_width = 2, .function_width = 1,
					 .call_width = 1};

/// A program in which only the edges tell which leaf is hot. Every caller has a marked region and
/// a calling region; the hot leaf's caller is the one where the first holds the second.
struct puzzle {
	struct gnn_graph graph;
	uint32_t hot;
};

static uint32_t add_region(struct gnn_graph *graph, uint32_t function, uint32_t parent, bool marked,
			   uint64_t *seed)
{
	float *features = gnn_graph_add_region(graph, (struct gnn_region){function, parent, 0, 0});
	features[0] = marked;
	features[1] = (float)test_random(seed, 1000) / 1000;
	return graph->regions.count - 1;
}

static struct puzzle make_puzzle(uint64_t seed)
{
	struct puzzle puzzle = {.graph.schema = SCHEMA};
	struct gnn_graph *graph = &puzzle.graph;
	puzzle.hot = CALLERS + test_random(&seed, CALLERS);
	for (uint32_t function = 0; function < FUNCTIONS; function++) {
		struct gnn_function node = {.is_root = function < CALLERS, .position = function};
		gnn_graph_add_function(graph, node)[0] = function < CALLERS;
	}
	for (uint32_t caller = 0; caller < CALLERS; caller++) {
		uint32_t leaf = CALLERS + caller;
		uint32_t entry = add_region(graph, caller, NO_INDEX, false, &seed);
		uint32_t marked = add_region(graph, caller, entry, true, &seed);
		uint32_t other = add_region(graph, caller, entry, false, &seed);
		uint32_t calling = add_region(graph, caller, leaf == puzzle.hot ? marked : other,
					      false, &seed);
		gnn_graph_add_call(graph, (struct gnn_call){calling, leaf, 0, true});
		add_region(graph, leaf, NO_INDEX, false, &seed);
	}
	return puzzle;
}

static struct gnn_example example_of(const struct puzzle *puzzle)
{
	struct gnn_example example = {.graph = &puzzle->graph};
	for (uint32_t node = 0; node < FUNCTIONS; node++) {
		struct gnn_target target = {.time = node < CALLERS, .calls = node < CALLERS, node};
		if (node == puzzle->hot)
			target = (struct gnn_target){.time = 1000, .calls = HOT_CALLS, node};
		VEC_PUSH(&example.targets, target);
		VEC_PUSH(&example.credits, (struct gnn_credit){node, node, 1});
	}
	return example;
}

static struct gnn_model *train_on_puzzles(uint64_t seed, unsigned epochs)
{
	struct puzzle puzzles[PROGRAMS];
	struct gnn_example examples[PROGRAMS];
	for (size_t i = 0; i < PROGRAMS; i++) {
		puzzles[i] = make_puzzle(100 + i);
		examples[i] = example_of(&puzzles[i]);
	}
	struct gnn_train_options options = {.seed = seed, .epochs = epochs, .networks = 2};
	struct gnn_model *model = gnn_train(examples, PROGRAMS, &options);
	for (size_t i = 0; i < PROGRAMS; i++) {
		gnn_example_release(&examples[i]);
		gnn_graph_release(&puzzles[i].graph);
	}
	return model;
}

static struct buffer trained_file(uint64_t seed)
{
	AUTO(gnn_model_release) struct gnn_model *model = train_on_puzzles(seed, 1);
	struct buffer file = {0};
	gnn_model_encode(model, &file);
	return file;
}

static void learns_what_only_the_edges_tell(void **state)
{
	(void)state;
	AUTO(gnn_model_release) struct gnn_model *model = train_on_puzzles(1, 60);
	for (uint64_t unseen = 1; unseen <= 10; unseen++) {
		struct puzzle puzzle = make_puzzle(unseen);
		struct gnn_estimate estimates[FUNCTIONS];
		assert_ok(gnn_model_predict(model, &puzzle.graph, estimates));
		struct gnn_estimate hot = estimates[puzzle.hot];
		assert_true(hot.share > 0.8 && hot.runs > 0.5);
		assert_true(hot.calls > HOT_CALLS / 10.0 && hot.calls < HOT_CALLS * 10.0);
		assert_true(estimates[CALLERS + (puzzle.hot + 1) % CALLERS].runs < 0.5);

		assert_ok(gnn_model_predict_edge_free(model, &puzzle.graph, estimates));
		assert_true(estimates[puzzle.hot].share < 0.5);
		gnn_graph_release(&puzzle.graph);
	}
}

/// Adds random calls, with recursion among them, and makes the features all differ.
static void tangle(struct gnn_graph *graph, uint64_t seed)
{
	for (size_t i = 0; i < 30; i++) {
		struct gnn_call call = {.log_weight = -(float)test_random(&seed, 3)};
		call.from_region = test_random(&seed, graph->regions.count);
		call.to_function = test_random(&seed, FUNCTIONS);
		gnn_graph_add_call(graph, call)[0] = (float)test_random(&seed, 100) / 50;
	}
	VEC_FOREACH(region, &graph->regions)
		region->log_ratio = (float)test_random(&seed, 100) / 50;
}

static double loss_of(struct network_pass pass, const struct input *input,
		      const struct gnn_example *example, float *gradients)
{
	AUTO(tape_release) struct tape tape = {.is_learning = true};
	pass.random = &(struct random){3};
	pass.gradients = gradients;
	double loss = loss_measure(example, network_forward(&pass, input, &tape));
	if (gradients)
		tape_backward(&tape);
	return loss;
}

static void gradients_of_the_loss_match_finite_differences(void **state)
{
	(void)state;
	struct puzzle puzzle = make_puzzle(1);
	tangle(&puzzle.graph, 2);
	AUTO(gnn_example_release) struct gnn_example example = example_of(&puzzle);
	// Node 0 is partly inlined into the hot function, and one target has no node at all.
	example.credits.items[0].fraction = 0.25F;
	VEC_PUSH(&example.credits, (struct gnn_credit){0, puzzle.hot, 0.75F});
	VEC_PUSH(&example.targets, (struct gnn_target){.time = 50, .node = NO_INDEX});
	VEC_PUSH(&example.region_counts, (struct gnn_region_count){1, 0, 5});
	VEC_PUSH(&example.region_counts, (struct gnn_region_count){2, 900, 5});

	AUTO(input_scales_release) struct input_scales scales = {0};
	input_scales_fit(&example.graph, 1, &scales);
	AUTO(input_release) struct input input;
	input_prepare(example.graph, &scales, true, &input);

	struct network_shape shape = {SCHEMA, 5, 4, 6, .region_rounds = 2};
	size_t count = network_weight_count(shape);
	AUTO(memory_release) float *weights = memory_new(count, sizeof(float));
	AUTO(memory_release) float *gradients = memory_new(count, sizeof(float));
	struct random random = {4};
	for (size_t i = 0; i < count; i++)
		weights[i] = 0.6F * random_unit(&random) - 0.27F;
	struct network_pass pass = {
		.shape = shape, .weights = weights, .hindrances = {0.1F, 0.1F, 1, 0}};
	double loss = loss_of(pass, &input, &example, gradients);

	// Where a nudge crosses a kink, the slopes on its two sides differ, and bracket the
	// gradient.
	const float nudge = 3e-4F;
	size_t telling = 0;
	for (size_t i = 0; i < count; i++) {
		float weight = weights[i];
		weights[i] = weight + nudge;
		double right = (loss_of(pass, &input, &example, NULL) - loss) / nudge;
		weights[i] = weight - nudge;
		double left = (loss - loss_of(pass, &input, &example, NULL)) / nudge;
		weights[i] = weight;
		double tolerance = 4e-3 + fabs(right - left) / 2;
		assert_float_equal(gradients[i], (left + right) / 2, tolerance);
		telling += fabsf(gradients[i]) > 5 * tolerance;
	}
	assert_true(telling > count / 3);
	gnn_graph_release(&puzzle.graph);
}

static float measure_of(struct tensor measures, size_t function, enum measure measure)
{
	return expf(measures.values[function * MEASURE_COUNT + measure]);
}

/// main calls 1 in a loop of 10 trips, and 1 calls 2 in a loop of 100. Each loop runs at even odds,
/// and each region costs one instruction. 2 calls back, which closes a cycle.
static void a_run_is_worked_out_from_the_guesses(void **state)
{
	(void)state;
	AUTO(gnn_graph_release) struct gnn_graph graph = {.schema = SCHEMA};
	for (uint32_t i = 0; i < 3; i++) {
		gnn_graph_add_function(&graph,
				       (struct gnn_function){.is_root = i == 0, .position = i});
		gnn_graph_add_region(&graph, (struct gnn_region){i, NO_INDEX, 0, 0});
	}
	gnn_graph_add_region(&graph, (struct gnn_region){0, 0, logf(10), 0});
	gnn_graph_add_region(&graph, (struct gnn_region){1, 1, logf(100), 0});
	gnn_graph_add_call(&graph, (struct gnn_call){4, 2, 0, true});
	gnn_graph_add_call(&graph, (struct gnn_call){2, 1, 0, true});
	gnn_graph_add_call(&graph, (struct gnn_call){3, 1, 0, true});

	AUTO(input_scales_release) struct input_scales scales = {0};
	input_scales_fit(&(const struct gnn_graph *){&graph}, 1, &scales);
	AUTO(input_release) struct input input;
	input_prepare(&graph, &scales, true, &input);
	AUTO(tape_release) struct tape tape = {0};
	struct tensor guesses[GUESS_COUNT];
	for (enum guess guess = 0; guess < GUESS_COUNT; guess++)
		guesses[guess] = tape_tensor(&tape, guess < GUESS_CALL_RUNS ? 5 : 3, 1);
	struct tensor run = execution_solve(&tape, &input, guesses);

	assert_float_equal(measure_of(run, 2, MEASURE_CHANCE), 0.25, 1e-4);
	assert_float_equal(measure_of(run, 2, MEASURE_CALLS), 1000, 0.1);
	assert_float_equal(measure_of(run, 1, MEASURE_COST), 51, 0.01);
	assert_float_equal(measure_of(run, 0, MEASURE_TOTAL_COST), 6 + 5 * 101, 0.1);
	assert_float_equal(measure_of(run, 2, MEASURE_WORK), 250.0 / 511, 1e-4);
	assert_float_equal(measure_of(run, 0, MEASURE_VISITS), 1, 1e-4);
	assert_float_equal(measure_of(run, 1, MEASURE_STOPS) + measure_of(run, 2, MEASURE_STOPS),
			   measure_of(run, 1, MEASURE_VISITS), 1e-4);
}

static void shares_sum_to_one_on_an_empty_graph_and_a_deep_one(void **state)
{
	(void)state;
	enum {
		DEPTH = 50000
	};
	AUTO(gnn_model_release) struct gnn_model *model = train_on_puzzles(1, 1);
	AUTO(gnn_graph_release) struct gnn_graph graph = {.schema = SCHEMA};
	assert_ok(gnn_model_predict(model, &graph, NULL));

	for (uint32_t i = 0; i < DEPTH; i++) {
		gnn_graph_add_function(&graph, (struct gnn_function){i == 1, i == 0, i})[0] = 1e30F;
		gnn_graph_add_region(&graph,
				     (struct gnn_region){i, NO_INDEX, 0, i % 2 ? 1e9F : -1e9F});
		gnn_graph_add_call(&graph, (struct gnn_call){i, (i + 1) % DEPTH, 1e9F, true});
	}
	AUTO(memory_release) struct gnn_estimate *estimates = memory_new(DEPTH, sizeof(*estimates));
	assert_ok(gnn_model_predict(model, &graph, estimates));
	double total = 0;
	for (size_t i = 0; i < DEPTH; i++)
		total += estimates[i].share;
	assert_true(fabs(total - 1) < 1e-9);
	assert_true(estimates[1].share == 0);
}

static void the_seed_decides_every_bit(void **state)
{
	(void)state;
	AUTO(buffer_release) struct buffer first = trained_file(1);
	AUTO(buffer_release) struct buffer again = trained_file(1);
	AUTO(buffer_release) struct buffer other = trained_file(2);
	assert_int_equal(first.size, again.size);
	assert_memory_equal(first.bytes, again.bytes, first.size);
	assert_memory_not_equal(first.bytes, other.bytes, first.size);
}

static void a_saved_model_predicts_the_same(void **state)
{
	(void)state;
	AUTO(gnn_model_release) struct gnn_model *model = train_on_puzzles(1, 1);
	AUTO(buffer_release) struct buffer file = trained_file(1);
	AUTO(gnn_model_release) struct gnn_model *loaded = NULL;
	assert_ok(gnn_model_decode(file.bytes, file.size, &loaded));

	struct puzzle puzzle = make_puzzle(1);
	struct gnn_estimate before[FUNCTIONS];
	struct gnn_estimate after[FUNCTIONS];
	assert_ok(gnn_model_predict(model, &puzzle.graph, before));
	assert_ok(gnn_model_predict(loaded, &puzzle.graph, after));
	assert_memory_equal(before, after, sizeof(before));

	puzzle.graph.schema.version++;
	assert_error(gnn_model_predict(loaded, &puzzle.graph, after), "version 7 of the features");
	gnn_graph_release(&puzzle.graph);
}

/// Users keep model files. If this fails, the change needs a new format, and a reader for this one.
static void a_file_of_format_2_keeps_its_meaning(void **state)
{
	(void)state;
	enum {
		NUMBERS = 1102
	};
	static const uint32_t header[] = {2, 7, 2, 1, 1, 5, 4, 6, 2, 1};
	AUTO(buffer_release) struct buffer file = {0};
	buffer_puts(&file, "HOTMODEL");
	buffer_append(&file, header, sizeof(header));
	struct random random = {1};
	for (size_t i = 0; i < NUMBERS; i++)
		buffer_append(&file, &(float){random_unit(&random) - 0.45F}, sizeof(float));
	buffer_u64(&file, XXH3_64bits(file.bytes, file.size));
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	assert_ok(gnn_model_decode(file.bytes, file.size, &model));

	struct puzzle puzzle = make_puzzle(1);
	tangle(&puzzle.graph, 2);
	struct gnn_estimate estimates[FUNCTIONS];
	assert_ok(gnn_model_predict(model, &puzzle.graph, estimates));
	assert_float_equal(estimates[3].share, 0.051487, 1e-5);
	assert_float_equal(log(estimates[3].calls), 2.994912, 1e-4);
	assert_float_equal(estimates[3].runs, 0.609742, 1e-5);
	gnn_graph_release(&puzzle.graph);
}

/// Decodes the file with one word changed, and the checksum made to match.
static struct error *decode_forged(struct buffer file, size_t offset, uint32_t word)
{
	AUTO(buffer_release) struct buffer forged = {0};
	buffer_append(&forged, file.bytes, file.size - sizeof(uint64_t));
	memcpy(forged.bytes + offset, &word, sizeof(word));
	buffer_u64(&forged, XXH3_64bits(forged.bytes, forged.size));
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	return gnn_model_decode(forged.bytes, forged.size, &model);
}

static void a_bad_model_file_is_refused_with_its_cause(void **state)
{
	(void)state;
	enum {
		VERSION_AT = 8,
		REGION_ROUNDS_AT = 40,
		NETWORKS_AT = 44,
		NOT_A_NUMBER = 0x7fc00000,
	};
	AUTO(buffer_release) struct buffer file = trained_file(1);
	assert_error(decode_forged(file, 0, 0), "not a hotseat model");
	assert_error(decode_forged(file, VERSION_AT, 99), "format 99");
	assert_error(decode_forged(file, VERSION_AT, 1), "older network");
	assert_error(decode_forged(file, REGION_ROUNDS_AT, 9), "number of region rounds is 9");
	assert_error(decode_forged(file, NETWORKS_AT, 3), "do not fit its shape");
	assert_error(decode_forged(file, file.size - 12, NOT_A_NUMBER), "not finite");

	struct gnn_model *model = NULL;
	for (size_t size = VERSION_AT; size < file.size; size += 1 + size / 4)
		assert_error(gnn_model_decode(file.bytes, size, &model), "cut short");
	file.bytes[file.size / 2] ^= 1;
	assert_error(gnn_model_decode(file.bytes, file.size, &model), "checksum");
	assert_null(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gradients_of_the_loss_match_finite_differences),
		cmocka_unit_test(learns_what_only_the_edges_tell),
		cmocka_unit_test(a_run_is_worked_out_from_the_guesses),
		cmocka_unit_test(shares_sum_to_one_on_an_empty_graph_and_a_deep_one),
		cmocka_unit_test(the_seed_decides_every_bit),
		cmocka_unit_test(a_saved_model_predicts_the_same),
		cmocka_unit_test(a_file_of_format_2_keeps_its_meaning),
		cmocka_unit_test(a_bad_model_file_is_refused_with_its_cause),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
