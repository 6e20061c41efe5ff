#include "gnn/layers.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "gnn/matrix.h"

/// out += factor * in.
static inline void add_scaled(const float *restrict in, float factor, size_t count,
			      float *restrict out)
{
	for (size_t k = 0; k < count; k++)
		out[k] += factor * in[k];
}

static void add_backward(const struct tape_step *step);

void layer_add(struct tape *tape, struct tensor in, struct tensor out)
{
	assert(in.rows == out.rows && in.width == out.width);
	add_scaled(in.values, 1, tensor_size(in), out.values);
	tape_record(tape, (struct tape_step){.backward = add_backward, .in = in, .out = out});
}

static void add_backward(const struct tape_step *step)
{
	add_scaled(step->out.gradients, 1, tensor_size(step->in), step->in.gradients);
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
	tape_record(tape, (struct tape_step){product_backward, in, weights, out, NULL});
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
	tape_record(tape, (struct tape_step){gather_backward, in, .out = out, .links = links});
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

/// log(exp(a) + exp(b)), without overflow.
static float log_add(float a, float b)
{
	return (a > b ? a : b) + logf(1 + expf(-fabsf(a - b)));
}

static void propagate_backward(const struct tape_step *step);

struct tensor layer_propagate(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links)
{
	assert(gains.rows == links->count && gains.width == sources.width);
	size_t width = sources.width;
	struct tensor out = tape_tensor(tape, sources.rows, width);
	memcpy(out.values, sources.values, tensor_size(out) * sizeof(float));
	for (size_t l = 0; l < links->count; l++) {
		struct link link = links->items[l];
		for (size_t k = 0; k < width; k++) {
			float arriving = link.weight * out.values[link.from * width + k] +
					 gains.values[l * width + k];
			float *total = &out.values[link.to * width + k];
			*total = log_add(*total, arriving);
		}
	}
	tape_record(tape, (struct tape_step){propagate_backward, sources, gains, out, links});
	return out;
}

/// Each term of a node's sum takes the node's gradient in proportion to its size.
static void propagate_backward(const struct tape_step *step)
{
	struct tensor sources = step->in;
	struct tensor gains = step->operand;
	struct tensor out = step->out;
	size_t width = out.width;
	for (size_t l = step->links->count; l-- > 0;) {
		struct link link = step->links->items[l];
		for (size_t k = 0; k < width; k++) {
			size_t from = link.from * width + k;
			size_t to = link.to * width + k;
			float arriving =
				link.weight * out.values[from] + gains.values[l * width + k];
			float gradient = out.gradients[to] * expf(arriving - out.values[to]);
			gains.gradients[l * width + k] += gradient;
			out.gradients[from] += link.weight * gradient;
		}
	}
	for (size_t i = 0; i < tensor_size(out); i++)
		sources.gradients[i] += out.gradients[i] * expf(sources.values[i] - out.values[i]);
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

/// 0 with probability `rate`, and 1 on average.
static float dropout_factor(float rate, struct random *random)
{
	return (float)(random_unit(random) >= rate) / (1 - rate);
}

static void dropout_backward(const struct tape_step *step);

struct tensor layer_dropout(struct tape *tape, struct tensor in, float rate, struct random *random)
{
	struct tensor mask = tape_constant(tape, in.rows, in.width);
	struct tensor out = in.gradients ? tape_tensor(tape, in.rows, in.width)
					 : tape_constant(tape, in.rows, in.width);
	for (size_t i = 0; i < tensor_size(in); i++) {
		mask.values[i] = dropout_factor(rate, random);
		out.values[i] = mask.values[i] * in.values[i];
	}
	if (in.gradients)
		tape_record(tape, (struct tape_step){dropout_backward, in, mask, out, NULL});
	return out;
}

static void dropout_backward(const struct tape_step *step)
{
	for (size_t i = 0; i < tensor_size(step->in); i++)
		step->in.gradients[i] += step->operand.values[i] * step->out.gradients[i];
}

struct tensor layer_drop_columns(struct tape *tape, struct tensor in, float rate,
				 struct random *random)
{
	assert(!in.gradients);
	struct tensor mask = tape_constant(tape, 1, in.width);
	for (size_t k = 0; k < in.width; k++)
		mask.values[k] = dropout_factor(rate, random);
	struct tensor out = tape_constant(tape, in.rows, in.width);
	for (size_t row = 0; row < in.rows; row++)
		for (size_t k = 0; k < in.width; k++)
			out.values[row * in.width + k] =
				mask.values[k] * in.values[row * in.width + k];
	return out;
}
