#include "gnn/tape.h"

#include <string.h>

static float *take_zeros(struct tape *tape, size_t count)
{
	if (tape->blocks_used == tape->blocks.count)
		VEC_PUSH(&tape->blocks, (tape_block){0});
	tape_block *block = &tape->blocks.items[tape->blocks_used++];
	VEC_RESERVE(block, count);
	return memset(block->items, 0, count * sizeof(float));
}

struct tensor tape_constant(struct tape *tape, size_t rows, size_t width)
{
	return (struct tensor){rows, width, .values = take_zeros(tape, rows * width)};
}

struct tensor tape_tensor(struct tape *tape, size_t rows, size_t width)
{
	struct tensor tensor = tape_constant(tape, rows, width);
	if (tape->is_learning)
		tensor.gradients = take_zeros(tape, rows * width);
	return tensor;
}

void tape_record(struct tape *tape, struct tape_step step)
{
	if (tape->is_learning)
		VEC_PUSH(&tape->steps, step);
}

void tape_backward(const struct tape *tape)
{
	for (size_t i = tape->steps.count; i-- > 0;)
		tape->steps.items[i].backward(&tape->steps.items[i]);
}

void tape_rewind(struct tape *tape)
{
	tape->steps.count = 0;
	tape->blocks_used = 0;
}

void tape_release(struct tape *tape)
{
	VEC_FOREACH(block, &tape->blocks)
		vec_release(block);
	vec_release(&tape->blocks);
	vec_release(&tape->steps);
}
