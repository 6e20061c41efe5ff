/// Every backward pass against finite differences of its forward pass.
#include <math.h>
#include <string.h>

#include "gnn/layers.h"
#include "gnn/paths.h"
#include "support.h"

/// Sizes that fill the product's tiles and panels, and leave some over.
enum {
	ROWS = 131,
	WIDTH = 19,
	LINKS = 300,
};

static const float NUDGE = 1e-2F;

struct fixture {
	struct random random;
	/// Owns the operands.
	struct tape store;
	struct tensor rows;
	struct tensor operand;
	link_list links;
};

typedef struct tensor layer_under_test(struct tape *tape, const struct fixture *fixture);

/// No two values of a column are within a nudge of each other or of zero, so that no difference
/// is taken across a kink.
static struct tensor spaced_tensor(struct fixture *fixture, size_t rows, size_t width)
{
	enum {
		PRIME_ABOVE_ROWS = 307
	};
	struct tensor tensor = tape_tensor(&fixture->store, rows, width);
	for (size_t k = 0; k < width; k++) {
		uint64_t stride = 1 + random_next(&fixture->random) % (PRIME_ABOVE_ROWS - 1);
		for (size_t row = 0; row < rows; row++) {
			float place = (float)((row + k) * stride % PRIME_ABOVE_ROWS);
			tensor.values[row * width + k] = 3 * NUDGE * (place - 150.5F);
		}
	}
	return tensor;
}

/// Links go from lower rows to higher ones, in order, and some are there twice.
static void add_links(struct fixture *fixture)
{
	for (uint32_t l = 0; l < LINKS; l++) {
		uint32_t from = l * (ROWS - 4) / LINKS;
		uint32_t to = from + 1 + random_next(&fixture->random) % 3;
		VEC_PUSH(&fixture->links, (struct link){from, to, random_unit(&fixture->random)});
	}
}

static float output_weight(size_t index)
{
	return sinf((float)index);
}

/// The weighted sum of the layer's outputs, less the same sum of `base`.
static double objective(layer_under_test *layer, const struct fixture *fixture, struct tensor base)
{
	AUTO(tape_release) struct tape tape = {0};
	struct tensor out = layer(&tape, fixture);
	double sum = 0;
	for (size_t i = 0; i < tensor_size(out); i++)
		if (out.values[i] != base.values[i])
			sum += output_weight(i) * ((double)out.values[i] - base.values[i]);
	return sum;
}

static void check_operand(layer_under_test *layer, const struct fixture *fixture,
			  struct tensor base, struct tensor operand)
{
	enum {
		SAMPLING_STEP = 7
	};
	double total = 0;
	for (size_t i = 0; i < tensor_size(operand); i += SAMPLING_STEP) {
		float value = operand.values[i];
		operand.values[i] = value + NUDGE;
		double above = objective(layer, fixture, base);
		operand.values[i] = value - NUDGE;
		double below = objective(layer, fixture, base);
		operand.values[i] = value;
		double expected = (above - below) / (2 * NUDGE);
		assert_float_equal(operand.gradients[i], expected, 0.005 * (1 + fabs(expected)));
		total += fabs(expected);
	}
	assert_true(tensor_size(operand) == 0 || total > 0.1);
}

static void check_layer(layer_under_test *layer, size_t width, size_t operand_rows)
{
	struct fixture fixture = {.random = {1}, .store.is_learning = true};
	fixture.rows = spaced_tensor(&fixture, ROWS, width);
	fixture.operand = spaced_tensor(&fixture, operand_rows, width);
	add_links(&fixture);

	AUTO(tape_release) struct tape tape = {.is_learning = true};
	struct tensor out = layer(&tape, &fixture);
	for (size_t i = 0; i < tensor_size(out); i++)
		out.gradients[i] = output_weight(i);
	tape_backward(&tape);

	check_operand(layer, &fixture, out, fixture.rows);
	check_operand(layer, &fixture, out, fixture.operand);
	vec_release(&fixture.links);
	tape_release(&fixture.store);
}

static struct tensor sum_with_bias(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, WIDTH);
	layer_add(tape, fixture->rows, 0.7F, out);
	layer_add_bias(tape, fixture->operand, out);
	return out;
}

static struct tensor product(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, WIDTH);
	layer_add_product(tape, fixture->rows, fixture->operand, out);
	return out;
}

static struct tensor gathered(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, WIDTH);
	layer_add_gathered(tape, fixture->rows, &fixture->links, out);
	return out;
}

static struct tensor maximum(struct tape *tape, const struct fixture *fixture)
{
	return layer_maximum(tape, fixture->rows, &fixture->links, ROWS);
}

static struct tensor dot(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, 1);
	layer_add_dot(tape, fixture->rows, fixture->operand, out);
	return out;
}

static struct tensor column(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, WIDTH);
	layer_add_column(tape, fixture->rows, 3, out);
	return out;
}

static struct tensor curves(struct tape *tape, const struct fixture *fixture)
{
	return layer_curve(tape, layer_curve(tape, fixture->rows, curve_squash), curve_log_sigmoid);
}

static struct tensor chain(struct tape *tape, const struct fixture *fixture)
{
	static struct link tree[ROWS - 1];
	static const link_list links = {.items = tree, .count = ARRAY_LENGTH(tree)};
	for (uint32_t row = 1; row < ROWS; row++)
		tree[row - 1] = (struct link){row / 3, row, 1};
	return layer_chain(tape, fixture->rows, &links);
}

static struct tensor all_paths(struct tape *tape, const struct fixture *fixture)
{
	return layer_all_paths(tape, fixture->rows, fixture->operand, &fixture->links);
}

static struct tensor best_path(struct tape *tape, const struct fixture *fixture)
{
	return layer_best_path(tape, fixture->rows, fixture->operand, &fixture->links);
}

static struct tensor log_sum(struct tape *tape, const struct fixture *fixture)
{
	return layer_log_sum(tape, fixture->operand, fixture->rows, &fixture->links);
}

static struct tensor rectified(struct tape *tape, const struct fixture *fixture)
{
	struct tensor out = tape_tensor(tape, ROWS, WIDTH);
	layer_add(tape, fixture->rows, 0.7F, out);
	layer_rectify(tape, out);
	return out;
}

static struct tensor dropped(struct tape *tape, const struct fixture *fixture)
{
	return layer_dropout(tape, fixture->rows, 0.3F, &(struct random){5});
}

#define GRADIENT_TEST(layer, width, operand_rows)                 \
	static void layer##_has_the_right_gradients(void **state) \
	{                                                         \
		(void)state;                                      \
		check_layer(layer, width, operand_rows);          \
	}

GRADIENT_TEST(sum_with_bias, WIDTH, 1)
GRADIENT_TEST(product, WIDTH, WIDTH)
GRADIENT_TEST(gathered, WIDTH, 0)
GRADIENT_TEST(maximum, WIDTH, 0)
GRADIENT_TEST(dot, WIDTH, 1)
GRADIENT_TEST(column, 1, 0)
GRADIENT_TEST(curves, WIDTH, 0)
GRADIENT_TEST(chain, 1, 0)
GRADIENT_TEST(all_paths, 1, LINKS)
GRADIENT_TEST(best_path, 1, LINKS)
GRADIENT_TEST(log_sum, 1, ROWS)
GRADIENT_TEST(rectified, WIDTH, 0)
GRADIENT_TEST(dropped, WIDTH, 0)

static void product_equals_the_plain_triple_loop(void **state)
{
	(void)state;
	struct fixture fixture = {.random = {2}};
	fixture.rows = spaced_tensor(&fixture, ROWS, WIDTH);
	fixture.operand = spaced_tensor(&fixture, WIDTH, WIDTH);
	struct tensor out = product(&fixture.store, &fixture);
	for (size_t i = 0; i < ROWS; i++)
		for (size_t j = 0; j < WIDTH; j++) {
			double sum = 0;
			for (size_t k = 0; k < WIDTH; k++)
				sum += (double)fixture.rows.values[i * WIDTH + k] *
				       fixture.operand.values[k * WIDTH + j];
			assert_float_equal(out.values[i * WIDTH + j], sum, 1e-3);
		}
	tape_release(&fixture.store);
}

static void propagation_multiplies_along_paths_and_adds_across_them(void **state)
{
	(void)state;
	// 0 calls 1 ten times and 2 twice; 1 calls 2 three times.
	struct link calls[] = {{0, 1, 1}, {0, 2, 1}, {1, 2, 1}};
	link_list links = {.items = calls, .count = 3};
	float gains[] = {logf(10), logf(2), logf(3)};
	float sources[] = {0, -100, -100};
	AUTO(tape_release) struct tape tape = {0};
	struct tensor out = layer_all_paths(&tape, (struct tensor){3, 1, sources, NULL},
					    (struct tensor){3, 1, gains, NULL}, &links);
	assert_float_equal(expf(out.values[2]), 32, 1e-3);
	out = layer_best_path(&tape, (struct tensor){3, 1, sources, NULL},
			      (struct tensor){3, 1, gains, NULL}, &links);
	assert_float_equal(expf(out.values[2]), 30, 1e-3);
}

static void dropping_rows_zeroes_whole_ones_and_scales_the_rest(void **state)
{
	(void)state;
	struct fixture fixture = {.random = {3}};
	struct tensor in = spaced_tensor(&fixture, ROWS, WIDTH);
	struct tensor out = layer_drop_rows(&fixture.store, in, 0.5F, &fixture.random);
	size_t dropped_count = 0;
	for (size_t row = 0; row < ROWS; row++) {
		float factor = out.values[row * WIDTH] == 0 ? 0 : 2;
		dropped_count += factor == 0;
		for (size_t k = 0; k < WIDTH; k++)
			assert_true(out.values[row * WIDTH + k] ==
				    factor * in.values[row * WIDTH + k]);
	}
	assert_in_range(dropped_count, ROWS / 4, 3 * ROWS / 4);
	tape_release(&fixture.store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sum_with_bias_has_the_right_gradients),
		cmocka_unit_test(product_has_the_right_gradients),
		cmocka_unit_test(gathered_has_the_right_gradients),
		cmocka_unit_test(maximum_has_the_right_gradients),
		cmocka_unit_test(dot_has_the_right_gradients),
		cmocka_unit_test(column_has_the_right_gradients),
		cmocka_unit_test(curves_has_the_right_gradients),
		cmocka_unit_test(chain_has_the_right_gradients),
		cmocka_unit_test(all_paths_has_the_right_gradients),
		cmocka_unit_test(best_path_has_the_right_gradients),
		cmocka_unit_test(log_sum_has_the_right_gradients),
		cmocka_unit_test(rectified_has_the_right_gradients),
		cmocka_unit_test(dropped_has_the_right_gradients),
		cmocka_unit_test(dropping_rows_zeroes_whole_ones_and_scales_the_rest),
		cmocka_unit_test(product_equals_the_plain_triple_loop),
		cmocka_unit_test(propagation_multiplies_along_paths_and_adds_across_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
