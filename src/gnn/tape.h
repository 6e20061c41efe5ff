/// Reverse-mode differentiation. While learning, each layer notes its step on the tape, and
/// tape_backward() replays the steps last to first. The tape also owns the tensors in between, and
/// keeps their memory from one pass to the next.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/// A matrix, [rows][width]. It borrows its memory.
struct tensor {
	size_t rows;
	size_t width;
	float *values;
	/// The loss's derivative by each value, or NULL where nobody needs it.
	float *gradients;
};

/// A weighted edge from a row of one tensor to a row of another.
struct link {
	uint32_t from;
	uint32_t to;
	float weight;
};

typedef VEC(struct link) link_list;

struct tape_step {
	/// Adds to the gradients of `in` and `operand`, given those of `out`.
	void (*backward)(const struct tape_step *step);
	struct tensor in;
	struct tensor operand;
	struct tensor out;
	const link_list *links;
	float factor;
	size_t column;
};

typedef VEC(float) tape_block;

/// A zeroed tape is empty, and does not learn.
struct tape {
	bool is_learning;
	VEC(struct tape_step) steps;
	VEC(tape_block) blocks;
	size_t blocks_used;
};

/// A tensor of zeros, valid until the tape is rewound.
struct tensor tape_tensor(struct tape *tape, size_t rows, size_t width);
/// The same, for values that need no gradients.
struct tensor tape_constant(struct tape *tape, size_t rows, size_t width);
void tape_record(struct tape *tape, struct tape_step step);
/// Spreads the gradients that the caller put on the outputs back to the weights.
void tape_backward(const struct tape *tape);
/// Starts a new pass.
void tape_rewind(struct tape *tape);
void tape_release(struct tape *tape);

static inline size_t tensor_size(struct tensor tensor)
{
	return tensor.rows * tensor.width;
}
