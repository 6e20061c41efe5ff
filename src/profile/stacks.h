/// Weights on stacks: what sampling gives.
#pragma once

#include "profile/profile.h"

/// The stack of no frames, on which every whole stack is built.
#define STACK_ROOT ((struct stack_id){NO_INDEX})
/// What a stack is built on whose outer frames are unknown.
#define STACK_CUT ((struct stack_id){NO_INDEX - 1})

/// True for STACK_ROOT and STACK_CUT.
static inline bool stack_is_base(struct stack_id stack)
{
	return stack.index >= STACK_CUT.index;
}

/// Equal frames get one id, and so do equal stacks.
struct frame_id profile_intern_frame(struct profile *profile, struct frame frame);
/// The stack that is `parent` with one more frame on the inside.
struct stack_id profile_intern_stack(struct profile *profile, struct stack_id parent,
				     struct frame_id frame);

/// Weights with the same thread, stack and metric add up.
struct weight {
	struct thread_id thread;
	/// Has at least one frame.
	struct stack_id stack;
	struct metric_id metric;
	uint64_t samples;
	/// In the metric's unit.
	uint64_t value;
};

typedef VEC(struct weight) weight_list;

/// Sorts by metric, thread and stack, and adds up the weights that agree in these.
void weight_list_compact(weight_list *weights);
