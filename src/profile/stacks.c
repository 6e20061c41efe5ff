#include "profile/stacks.h"

#include <assert.h>

static struct frame_id add_frame(struct profile *profile, struct frame frame)
{
	VEC_PUSH(&profile->frames, frame);
	return (struct frame_id){profile->frames.count - 1};
}

struct frame_id profile_intern_frame(struct profile *profile, struct frame frame)
{
	assert(frame.function.index < profile->functions.count);
	uint32_t file = string_table_intern(&profile->strings, frame.file ? frame.file : "");
	frame.file = profile->strings.strings.items[file];
	while (profile->function_frames.count <= frame.function.index)
		VEC_PUSH(&profile->function_frames, (struct function_frames){.first = NO_INDEX});

	struct function_frames *known = &profile->function_frames.items[frame.function.index];
	if (known->first == NO_INDEX) {
		known->first = profile->frames.count;
		return add_frame(profile, frame);
	}
	const struct frame *first = &profile->frames.items[known->first];
	if (first->file == frame.file && first->line == frame.line &&
	    first->inlined == frame.inlined)
		return (struct frame_id){known->first};
	uint64_t key = index_pair(2 * file + frame.inlined, frame.line);
	uint32_t index = index_map_get(&known->others, key);
	if (index != NO_INDEX)
		return (struct frame_id){index};
	index_map_put(&known->others, key, profile->frames.count);
	return add_frame(profile, frame);
}

static uint64_t stack_key(struct stack stack)
{
	return index_pair(stack.parent.index, stack.frame.index);
}

/// Most stacks are added right after their parents. They are found there, and stay out of the map,
/// where each look-up in a large profile would miss the cache.
static uint32_t place_after(struct stack_id parent)
{
	return stack_is_base(parent) ? NO_INDEX : parent.index + 1;
}

static uint32_t find_stack(struct profile *profile, struct stack stack)
{
	const struct stack *stacks = profile->stacks.items;
	uint32_t next = place_after(stack.parent);
	if (next == profile->stacks.count)
		return NO_INDEX;
	if (next != NO_INDEX && stack_key(stacks[next]) == stack_key(stack))
		return next;
	// A reader appends stacks without indexing them, as most profiles are never added to.
	for (size_t i = profile->indexed_stacks; i < profile->stacks.count; i++)
		if (place_after(stacks[i].parent) != i)
			index_map_put(&profile->stack_by_key, stack_key(stacks[i]), i);
	profile->indexed_stacks = profile->stacks.count;
	return index_map_get(&profile->stack_by_key, stack_key(stack));
}

struct stack_id profile_intern_stack(struct profile *profile, struct stack_id parent,
				     struct frame_id frame)
{
	assert(frame.index < profile->frames.count);
	assert(stack_is_base(parent) || parent.index < profile->stacks.count);
	struct stack stack = {parent, frame};
	uint32_t index = find_stack(profile, stack);
	if (index != NO_INDEX)
		return (struct stack_id){index};
	VEC_PUSH(&profile->stacks, stack);
	return (struct stack_id){profile->stacks.count - 1};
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
