#include "translate/stacks.h"

#include <stdlib.h>

#include "engine.h"
#include "translate/address_map.h"
#include "translate/frames.h"

enum {
	/// The PLT pushes two words before it jumps to the loader's resolver, which pops them.
	RESOLVER_ARGUMENT_BYTES = 16
};

struct parked_call {
	struct frame frame;
	/// What was on the stack there. If it still is, the call has probably not ended.
	uint64_t return_address;
};

/// Innermost first.
struct parked_stack {
	/// The innermost call that stayed open, as one does whose frame holds a coroutine's stack.
	struct frame outer;
	size_t count;
	struct parked_call calls[];
};

/// By the stack pointer with which the innermost call would return.
static struct address_map parked_stacks;
static struct parked_stack *open_at_fork;

static uint64_t word_at(uint64_t address)
{
	uint64_t word = 0;
	return guest_read(&word, address, sizeof(word)) ? word : 0;
}

/// Returns the open calls whose return addresses are below `limit`, or NULL if there are none.
static struct parked_stack *copy_calls(struct thread_state *state, uint64_t limit)
{
	size_t count = 0;
	for (struct frame frame = {0}; frames_next(state, &frame) && frame.stack_pointer < limit;)
		count++;
	if (count == 0)
		return NULL;
	struct parked_stack *stack = malloc(sizeof(*stack) + count * sizeof(stack->calls[0]));
	if (!stack)
		engine_refuse("there is no memory left for the program's open calls");
	stack->count = count;
	struct frame frame = {0};
	for (size_t i = 0; i < count && frames_next(state, &frame); i++) {
		bool returns = frame.stack_pointer != FRAME_NEVER_RETURNS;
		stack->calls[i] =
			(struct parked_call){frame, returns ? word_at(frame.stack_pointer) : 0};
	}
	frames_next(state, &frame);
	stack->outer = frame;
	return stack;
}

/// Parks the calls whose return addresses are below `limit`. Returns false if there are none.
static bool park_below(struct thread_state *state, uint64_t limit)
{
	struct parked_stack *stack = copy_calls(state, limit);
	if (!stack)
		return false;
	frames_close_below(state, limit);
	state->last_parked = stack->calls[0].frame.stack_pointer + sizeof(uint64_t);
	void **known = address_map_at(&parked_stacks, state->last_parked);
	free(*known);
	*known = stack;
	return true;
}

static bool is_open(struct thread_state *state, struct frame wanted)
{
	for (struct frame frame = {0}; frames_next(state, &frame);)
		if (frame.frame_slot == wanted.frame_slot)
			return frame.stack_pointer == wanted.stack_pointer;
	return false;
}

/// Whether the calls from `stack_pointer` up are still on the stack, which may have been moved.
static bool is_intact(const struct parked_stack *stack, uint64_t stack_pointer, uint64_t moved_by)
{
	for (size_t i = 0; i < stack->count; i++) {
		uint64_t place = stack->calls[i].frame.stack_pointer + moved_by;
		if (place >= stack_pointer && word_at(place) != stack->calls[i].return_address)
			return false;
	}
	return true;
}

/// Returns the parked stack that the thread is going back to, which is then the caller's, or NULL.
/// `pc` is 0 if the thread was interrupted there, at any depth below its innermost open call.
static struct parked_stack *take_parked(struct thread_state *state, uint64_t key,
					uint64_t stack_pointer, uint64_t pc)
{
	struct parked_stack *stack = address_map_get(&parked_stacks, key);
	if (!stack)
		return NULL;
	bool returns = pc && stack->calls[0].return_address == pc;
	// Go copies a stack that must grow, and goes on in the copy.
	uint64_t moved_by = returns ? stack_pointer - key : 0;
	if (pc && !returns && stack_pointer < key)
		return NULL;
	bool has_calls =
		stack->calls[stack->count - 1].frame.stack_pointer + moved_by >= stack_pointer;
	if (has_calls ? !is_intact(stack, stack_pointer, moved_by)
		      : !returns || moved_by || !is_open(state, stack->outer))
		return NULL;
	for (size_t i = 0; i < stack->count; i++)
		stack->calls[i].frame.stack_pointer += moved_by;
	*address_map_at(&parked_stacks, key) = NULL;
	return stack;
}

static void open_calls(struct thread_state *state, const struct parked_stack *stack,
		       uint64_t stack_pointer)
{
	for (size_t i = stack->count; i-- > 0;)
		if (stack->calls[i].frame.stack_pointer >= stack_pointer)
			frames_open(state, stack->calls[i].frame);
}

bool stacks_allow_tail_call(struct thread_state *state, uint64_t stack_pointer)
{
	struct frame frame = {0};
	if (!frames_next(state, &frame) || frame.stack_pointer == FRAME_NEVER_RETURNS)
		return !state->last_parked;
	return frame.stack_pointer == stack_pointer ||
	       frame.stack_pointer + RESOLVER_ARGUMENT_BYTES == stack_pointer;
}

/// Whether the stack pointer is among the open calls, or could be that of the innermost.
static bool is_on_current_stack(struct thread_state *state, uint64_t stack_pointer)
{
	uint64_t lowest = UINT64_MAX;
	uint64_t highest = 0;
	for (struct frame frame = {0};
	     frames_next(state, &frame) && frame.stack_pointer != FRAME_NEVER_RETURNS;) {
		lowest = frame.stack_pointer < lowest ? frame.stack_pointer : lowest;
		highest = frame.stack_pointer > highest ? frame.stack_pointer : highest;
		if (lowest <= stack_pointer && stack_pointer <= highest + sizeof(uint64_t))
			return true;
	}
	return false;
}

bool stacks_switch(struct thread_state *state, uint64_t stack_pointer, uint64_t pc,
		   bool may_be_epilogue)
{
	bool is_current = is_on_current_stack(state, stack_pointer);
	struct parked_stack *resumed = take_parked(state, stack_pointer, stack_pointer, pc);
	if (!resumed && !is_current)
		resumed = take_parked(state, state->last_parked, stack_pointer, pc);
	if (!resumed && !is_current)
		resumed = take_parked(state, state->parked_by_call, stack_pointer, pc);
	if (!resumed) {
		bool stays = is_current || may_be_epilogue;
		park_below(state, stays ? stack_pointer : FRAME_NEVER_RETURNS);
		return false;
	}
	park_below(state, is_open(state, resumed->outer) ? resumed->outer.stack_pointer
							 : FRAME_NEVER_RETURNS);
	open_calls(state, resumed, stack_pointer);
	free(resumed);
	return true;
}

void stacks_call_after_load(struct thread_state *state, uint64_t stack_pointer, bool from_memory)
{
	bool is_lower =
		from_memory && stack_pointer + STACK_ARGUMENT_BYTES < state->stack_before_load;
	if (park_below(state, is_lower ? FRAME_NEVER_RETURNS : stack_pointer))
		state->parked_by_call = state->last_parked;
}

void stacks_enter_handler(struct thread_state *state, uint64_t stack_pointer)
{
	// On a signal stack above the thread's own, the handler's returns would close every call.
	if (!park_below(state, stack_pointer))
		return;
	state->parked_by_signal = state->last_parked;
	// The handler counts for the calls that it interrupts, so they stay open just above it.
	state->above_handler = stack_pointer + 2 * sizeof(uint64_t);
	const struct parked_stack *stack = address_map_get(&parked_stacks, state->last_parked);
	for (size_t i = stack->count; i-- > 0;) {
		struct frame frame = stack->calls[i].frame;
		frame.stack_pointer = state->above_handler;
		frames_open(state, frame);
	}
}

void stacks_leave_handler(struct thread_state *state, uint64_t stack_pointer)
{
	frames_close_below(state, stack_pointer);
	struct parked_stack *resumed =
		take_parked(state, state->parked_by_signal, stack_pointer, 0);
	if (!resumed)
		return;
	state->parked_by_signal = 0;
	frames_close_below(state, state->above_handler + 1);
	open_calls(state, resumed, stack_pointer);
	free(resumed);
}

void stacks_before_fork(struct thread_state *state)
{
	open_at_fork = copy_calls(state, UINT64_MAX);
}

void stacks_after_fork(struct thread_state *state, bool is_child)
{
	if (is_child) {
		frames_start_thread(state);
		if (open_at_fork)
			open_calls(state, open_at_fork, 0);
	}
	free(open_at_fork);
	open_at_fork = NULL;
}
