#include "profile/stacks.h"

#include <assert.h>

/// Numbers the distinct pairs of a file and a line.
static uint32_t intern_place(struct profile *profile, uint32_t file, uint32_t line)
{
	uint64_t key = index_pair(file, line);
	uint32_t place = index_map_get(&profile->place_by_key, key);
	if (place == NO_INDEX) {
		place = profile->place_by_key.count;
		index_map_put(&profile->place_by_key, key, place);
	}
	return place;
}

struct frame_id profile_intern_frame(struct profile *profile, struct frame frame)
{
	assert(frame.function.index < profile->functions.count);
	uint32_t file = string_table_intern(&profile->strings, frame.file ? frame.file : "");
	frame.file = profile->strings.strings.items[file];
	uint32_t place = intern_place(profile, file, frame.line);
	uint64_t key = index_pair(frame.function.index, 2 * place + frame.inlined);
	uint32_t index = index_map_get(&profile->frame_by_key, key);
	if (index == NO_INDEX) {
		index = profile->frames.count;
		index_map_put(&profile->frame_by_key, key, index);
		VEC_PUSH(&profile->frames, frame);
	}
	return (struct frame_id){index};
}

static uint64_t stack_key(struct stack stack)
{
	return index_pair(stack.parent.index, stack.frame.index);
}

struct stack_id profile_intern_stack(struct profile *profile, struct stack_id parent,
				     struct frame_id frame)
{
	assert(frame.index < profile->frames.count);
	assert(stack_is_base(parent) || parent.index < profile->stacks.count);
	// A reader appends stacks without indexing them, as most profiles are never added to.
	for (size_t i = profile->indexed_stacks; i < profile->stacks.count; i++)
		index_map_put(&profile->stack_by_key, stack_key(profile->stacks.items[i]), i);

	struct stack stack = {parent, frame};
	uint32_t index = index_map_get(&profile->stack_by_key, stack_key(stack));
	if (index == NO_INDEX) {
		index = profile->stacks.count;
		index_map_put(&profile->stack_by_key, stack_key(stack), index);
		VEC_PUSH(&profile->stacks, stack);
	}
	profile->indexed_stacks = profile->stacks.count;
	return (struct stack_id){index};
}

static int compare_weights(const void *left, const void *right)
{
	const struct weight *a = left;
	const struct weight *b = right;
	if (a->metric.index != b->metric.index)
		return COMPARE(a->metric.index, b->metric.index);
	if (a->thread.index != b->thread.index)
		return COMPARE(a->thread.index, b->thread.index);
	return COMPARE(a->stack.index, b->stack.index);
}

void weight_list_compact(weight_list *weights)
{
	VEC_SORT(weights, compare_weights);
	size_t kept = 0;
	VEC_FOREACH(weight, weights) {
		if (kept > 0 && compare_weights(&weights->items[kept - 1], weight) == 0) {
			weights->items[kept - 1].samples += weight->samples;
			weights->items[kept - 1].value += weight->value;
		} else {
			weights->items[kept++] = *weight;
		}
	}
	weights->count = kept;
}
