#include "gnn/layers.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "gnn/matrix.h"

enum {
	BYTE_VALUES = 256
};

/// curve_squash() is about linear up to this.
static const float SQUASH_SCALE = 2;

/// out += factor * in.
static inline void add_scaled(const float *restrict in, float factor, size_t count,
			      float *restrict out)
{
	for (size_t k = 0; k < count; k++)
		out[k] += factor * in[k];
}

/// out += left * right, elementwise.
VECTORISED static void add_products(const float *restrict left, const float *restrict right,
				    size_t count, float *restrict out)
{
	for (size_t k = 0; k < count; k++)
		out[k] += left[k] * right[k];
}

static void add_backward(const struct tape_step *step);

void layer_add(struct tape *tape, struct tensor in, float factor, struct tensor out)
{
	assert(in.rows == out.rows && in.width == out.width);
	add_scaled(in.values, factor, tensor_size(in), out.values);
	if (in.gradients)
		tape_record(tape,
			    (struct tape_step){add_backward, in, .out = out, .factor = factor});
}

static void add_backward(const struct tape_step *step)
{
	add_scaled(step->out.gradients, step->factor, tensor_size(step->in), step->in.gradients);
}

static void column_backward(const struct tape_step *step);

void layer_add_column(struct tape *tape, struct tensor in, size_t column, struct tensor out)
{
	assert(in.rows == out.rows && in.width == 1 && column < out.width);
	for (size_t row = 0; row < in.rows; row++)
		out.values[row * out.width + column] += in.values[row];
	tape_record(tape, (struct tape_step){column_backward, in, .out = out, .column = column});
}

static void column_backward(const struct tape_step *step)
{
	for (size_t row = 0; row < step->in.rows; row++)
		step->in.gradients[row] +=
			step->out.gradients[row * step->out.width + step->column];
}

static void bias_backward(const struct tape_step *step);

void layer_add_bias(struct tape *tape, struct tensor bias, struct tensor out)
{
	assert(bias.rows == 1 && bias.width == out.width);
	for (size_t row = 0; row < out.rows; row++)
		add_scaled(bias.values, 1, out.width, out.values + row * out.width);
	tape_record(tape, (struct tape_step){.backward = bias_backward, .in = bias, .out = out});
}

static void bias_backward(const struct tape_step *step)
{
	struct tensor out = step->out;
	for (size_t row = 0; row < out.rows; row++)
		add_scaled(out.gradients + row * out.width, 1, out.width, step->in.gradients);
}

static struct matrix_view view_of(const float *values, size_t rows, size_t width)
{
	return (struct matrix_view){values, rows, width, .row_step = width, .column_step = 1};
}

static struct matrix_view transpose_of(const float *values, size_t rows, size_t width)
{
	return (struct matrix_view){values, width, rows, .row_step = 1, .column_step = width};
}

static void product_backward(const struct tape_step *step);

void layer_add_product(struct tape *tape, struct tensor in, struct tensor weights,
		       struct tensor out)
{
	assert(in.rows == out.rows && weights.rows == in.width && weights.width == out.width);
	matrix_add_product(view_of(in.values, in.rows, in.width), weights.values, out.width,
			   out.values);
	tape_record(tape, (struct tape_step){product_backward, in, weights, .out = out});
}

static void product_backward(const struct tape_step *step)
{
	struct tensor in = step->in;
	struct tensor weights = step->operand;
	struct tensor out = step->out;
	// [in.width][out.width] += [in.width][rows] x [rows][out.width]
	matrix_add_product(transpose_of(in.values, in.rows, in.width), out.gradients, out.width,
			   weights.gradients);
	if (!in.gradients)
		return;

	// [rows][in.width] += [rows][out.width] x [out.width][in.width]
	AUTO(memory_release) float *transposed = memory_new(tensor_size(weights), sizeof(float));
	for (size_t i = 0; i < in.width; i++)
		for (size_t j = 0; j < out.width; j++)
			transposed[j * in.width + i] = weights.values[i * out.width + j];
	matrix_add_product(view_of(out.gradients, out.rows, out.width), transposed, in.width,
			   in.gradients);
}

static void dot_backward(const struct tape_step *step);

void layer_add_dot(struct tape *tape, struct tensor in, struct tensor weights, struct tensor out)
{
	assert(in.rows == out.rows && tensor_size(weights) == in.width && out.width == 1);
	for (size_t row = 0; row < in.rows; row++) {
		float sum = 0;
		for (size_t k = 0; k < in.width; k++)
			sum += in.values[row * in.width + k] * weights.values[k];
		out.values[row] += sum;
	}
	tape_record(tape, (struct tape_step){dot_backward, in, weights, .out = out});
}

static void dot_backward(const struct tape_step *step)
{
	struct tensor in = step->in;
	for (size_t row = 0; row < in.rows; row++) {
		float gradient = step->out.gradients[row];
		add_scaled(in.values + row * in.width, gradient, in.width, step->operand.gradients);
		if (in.gradients)
			add_scaled(step->operand.values, gradient, in.width,
				   in.gradients + row * in.width);
	}
}

VECTORISED static void gather_forward(struct tensor in, const link_list *links, struct tensor out)
{
	VEC_FOREACH(link, links)
		add_scaled(in.values + link->from * in.width, link->weight, in.width,
			   out.values + link->to * in.width);
}

VECTORISED static void gather_backward(const struct tape_step *step)
{
	size_t width = step->in.width;
	VEC_FOREACH(link, step->links)
		add_scaled(step->out.gradients + link->to * width, link->weight, width,
			   step->in.gradients + link->from * width);
}

void layer_add_gathered(struct tape *tape, struct tensor in, const link_list *links,
			struct tensor out)
{
	assert(in.width == out.width);
	gather_forward(in, links, out);
	if (in.gradients)
		tape_record(tape,
			    (struct tape_step){gather_backward, in, .out = out, .links = links});
}

VECTORISED static void maximum_forward(struct tensor in, const link_list *links, struct tensor out)
{
	VEC_FOREACH(link, links) {
		const float *restrict offered = in.values + link->from * in.width;
		float *restrict best = out.values + link->to * in.width;
		for (size_t k = 0; k < in.width; k++)
			best[k] = offered[k] > best[k] ? offered[k] : best[k];
	}
}

VECTORISED static void maximum_backward(const struct tape_step *step)
{
	size_t width = step->in.width;
	VEC_FOREACH(link, step->links) {
		const float *restrict offered = step->in.values + link->from * width;
		const float *restrict best = step->out.values + link->to * width;
		float *restrict offered_gradients = step->in.gradients + link->from * width;
		float *restrict unclaimed = step->out.gradients + link->to * width;
		// The first row that equals the maximum takes the gradient, so ties count once.
		for (size_t k = 0; k < width; k++) {
			float available = unclaimed[k];
			float claimed = offered[k] == best[k] ? available : 0;
			offered_gradients[k] += claimed;
			unclaimed[k] = available - claimed;
		}
	}
}

struct tensor layer_maximum(struct tape *tape, struct tensor in, const link_list *links,
			    size_t rows)
{
	struct tensor out = tape_tensor(tape, rows, in.width);
	maximum_forward(in, links, out);
	tape_record(tape, (struct tape_step){maximum_backward, in, .out = out, .links = links});
	return out;
}

VECTORISED static void rectify_forward(float *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = values[i] > 0 ? values[i] : 0;
}

VECTORISED static void rectify_backward(const struct tape_step *step)
{
	const float *restrict values = step->out.values;
	float *restrict gradients = step->out.gradients;
	for (size_t i = 0, count = tensor_size(step->out); i < count; i++) {
		float gradient = gradients[i];
		gradients[i] = values[i] > 0 ? gradient : 0;
	}
}

void layer_rectify(struct tape *tape, struct tensor tensor)
{
	rectify_forward(tensor.values, tensor_size(tensor));
	tape_record(tape, (struct tape_step){.backward = rectify_backward, .out = tensor});
}

static void scaling_backward(const struct tape_step *step);

/// Returns in * factors, elementwise.
static struct tensor scale_each(struct tape *tape, struct tensor in, struct tensor factors)
{
	struct tensor out = in.gradients ? tape_tensor(tape, in.rows, in.width)
					 : tape_constant(tape, in.rows, in.width);
	add_products(in.values, factors.values, tensor_size(in), out.values);
	if (in.gradients)
		tape_record(tape, (struct tape_step){scaling_backward, in, factors, .out = out});
	return out;
}

static void scaling_backward(const struct tape_step *step)
{
	add_products(step->operand.values, step->out.gradients, tensor_size(step->in),
		     step->in.gradients);
}

struct tensor layer_dropout(struct tape *tape, struct tensor in, float rate, struct random *random)
{
	struct tensor mask = tape_constant(tape, in.rows, in.width);
	unsigned threshold = (unsigned)(rate * BYTE_VALUES);
	const float factors[] = {0, BYTE_VALUES / (float)(BYTE_VALUES - threshold)};
	uint64_t bytes = 0;
	for (size_t i = 0; i < tensor_size(in); i++) {
		bytes = i % sizeof(bytes) == 0 ? random_next(random) : bytes / BYTE_VALUES;
		mask.values[i] = factors[bytes % BYTE_VALUES >= threshold];
	}
	return scale_each(tape, in, mask);
}

struct tensor layer_drop_rows(struct tape *tape, struct tensor in, float rate,
			      struct random *random)
{
	struct tensor mask = tape_constant(tape, in.rows, in.width);
	for (size_t row = 0; row < in.rows; row++) {
		float factor = (float)(random_unit(random) >= rate) / (1 - rate);
		for (size_t k = 0; k < in.width; k++)
			mask.values[row * in.width + k] = factor;
	}
	return scale_each(tape, in, mask);
}

struct tensor layer_curve(struct tape *tape, struct tensor in, curve *function)
{
	struct tensor slopes = tape_constant(tape, in.rows, in.width);
	struct tensor out = tape_tensor(tape, in.rows, in.width);
	for (size_t i = 0; i < tensor_size(in); i++)
		out.values[i] = function(in.values[i], &slopes.values[i]);
	tape_record(tape, (struct tape_step){scaling_backward, in, slopes, .out = out});
	return out;
}

float curve_log_sigmoid(float x, float *out_slope)
{
	float small = expf(-fabsf(x));
	*out_slope = (x > 0 ? small : 1) / (1 + small);
	return (x > 0 ? 0 : x) - logf(1 + small);
}

float curve_squash(float x, float *out_slope)
{
	*out_slope = 1 / (SQUASH_SCALE + fabsf(x));
	return copysignf(logf(1 + fabsf(x) / SQUASH_SCALE), x);
}
