#include "gnn/paths.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/// A term whose logarithm is this far below a sum's is lost in rounding.
static const float NEGLIGIBLE = -17;

static struct tensor copy_of(struct tape *tape, struct tensor in)
{
	assert(in.width == 1);
	struct tensor out = tape_tensor(tape, in.rows, 1);
	memcpy(out.values, in.values, in.rows * sizeof(float));
	return out;
}

/// The part that a term has of a sum, from their logarithms.
static float part_of(float term, float sum)
{
	return term - sum < NEGLIGIBLE ? 0 : expf(term - sum);
}

/// log(exp(a) + exp(b)), without overflow.
static float log_add(float a, float b)
{
	return a > b ? a + logf(1 + part_of(b, a)) : b + logf(1 + part_of(a, b));
}

static void chain_backward(const struct tape_step *step);

struct tensor layer_chain(struct tape *tape, struct tensor in, const link_list *links)
{
	struct tensor out = copy_of(tape, in);
	VEC_FOREACH(link, links)
		out.values[link->to] += out.values[link->from];
	tape_record(tape, (struct tape_step){chain_backward, in, .out = out, .links = links});
	return out;
}

static void chain_backward(const struct tape_step *step)
{
	float *gradients = step->out.gradients;
	for (size_t l = step->links->count; l-- > 0;)
		gradients[step->links->items[l].from] += gradients[step->links->items[l].to];
	for (size_t i = 0; i < step->in.rows; i++)
		step->in.gradients[i] += gradients[i];
}

/// Each term of a sum takes the sum's gradient in proportion to its size.
static void first_terms_backward(struct tensor first, struct tensor out)
{
	for (size_t i = 0; first.gradients && i < out.rows; i++)
		first.gradients[i] += out.gradients[i] * part_of(first.values[i], out.values[i]);
}

static void all_paths_backward(const struct tape_step *step);

struct tensor layer_all_paths(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links)
{
	assert(gains.rows == links->count && gains.width == 1);
	struct tensor out = copy_of(tape, sources);
	for (size_t l = 0; l < links->count; l++) {
		struct link link = links->items[l];
		out.values[link.to] =
			log_add(out.values[link.to], out.values[link.from] + gains.values[l]);
	}
	tape_record(tape,
		    (struct tape_step){all_paths_backward, sources, gains, out, .links = links});
	return out;
}

static void all_paths_backward(const struct tape_step *step)
{
	struct tensor gains = step->operand;
	struct tensor out = step->out;
	for (size_t l = step->links->count; l-- > 0;) {
		struct link link = step->links->items[l];
		float arriving = out.values[link.from] + gains.values[l];
		float gradient = out.gradients[link.to] * part_of(arriving, out.values[link.to]);
		gains.gradients[l] += gradient;
		out.gradients[link.from] += gradient;
	}
	first_terms_backward(step->in, out);
}

static void best_path_backward(const struct tape_step *step);

struct tensor layer_best_path(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links)
{
	assert(gains.rows == links->count && gains.width == 1);
	struct tensor out = copy_of(tape, sources);
	for (size_t l = 0; l < links->count; l++) {
		struct link link = links->items[l];
		float arriving = out.values[link.from] + gains.values[l];
		if (arriving > out.values[link.to])
			out.values[link.to] = arriving;
	}
	tape_record(tape,
		    (struct tape_step){best_path_backward, sources, gains, out, .links = links});
	return out;
}

/// One link that equals the maximum takes the gradient, so ties count once.
static void best_path_backward(const struct tape_step *step)
{
	struct tensor gains = step->operand;
	struct tensor out = step->out;
	for (size_t l = step->links->count; l-- > 0;) {
		struct link link = step->links->items[l];
		if (out.values[link.from] + gains.values[l] < out.values[link.to])
			continue;
		gains.gradients[l] += out.gradients[link.to];
		out.gradients[link.from] += out.gradients[link.to];
		out.gradients[link.to] = 0;
	}
	for (size_t i = 0; step->in.gradients && i < out.rows; i++)
		step->in.gradients[i] += out.gradients[i];
}

static void log_sum_backward(const struct tape_step *step);

struct tensor layer_log_sum(struct tape *tape, struct tensor base, struct tensor in,
			    const link_list *links)
{
	assert(in.width == 1);
	struct tensor out = copy_of(tape, base);
	VEC_FOREACH(link, links)
		out.values[link->to] = log_add(out.values[link->to], in.values[link->from]);
	tape_record(tape, (struct tape_step){log_sum_backward, in, base, out, .links = links});
	return out;
}

static void log_sum_backward(const struct tape_step *step)
{
	struct tensor in = step->in;
	struct tensor out = step->out;
	VEC_FOREACH(link, step->links)
		in.gradients[link->from] += out.gradients[link->to] *
					    part_of(in.values[link->from], out.values[link->to]);
	first_terms_backward(step->operand, out);
}
