/// Gives the unwinder the stack of a thread that is not running, a piece at a time.
#pragma once

#include "symbols/unwinder.h"
#include "target/proc.h"

/// Set the first two members.
struct live_stack {
	pid_t tid;
	struct buffer *copy;
	/// Grows, so that a shallow stack costs little and a deep one few reads.
	size_t read_bytes;
	uint64_t lowest_addr;
};

/// The result borrows `stack`.
struct stack_memory live_stack_memory(struct live_stack *stack, uint64_t stack_pointer);
