/// Keeps the open calls in step when a thread loads its stack pointer: `longjmp`, an exception, a
/// coroutine, a signal stack. It needs the lock.
///
/// The calls of a stack that is left are closed, and *parked*. When some thread goes back to that
/// stack they are opened again, so a coroutine's functions are charged for what it runs itself.
#pragma once

#include "translate/state.h"

/// True if a jump with this stack pointer leaves the innermost call only, or the thread has made
/// none.
bool stacks_allow_tail_call(struct thread_state *state, uint64_t stack_pointer);

/// The thread goes on at `pc` with this stack pointer. Returns true if parked calls opened again.
/// With `may_be_epilogue`, an unknown stack is taken for the thread's own, deep in a recursion.
bool stacks_switch(struct thread_state *state, uint64_t stack_pointer, uint64_t pc,
		   bool may_be_epilogue);

/// The end of an array of variable length also loads the stack pointer, but only ever raises it.
/// So one that has since gone down by more than a call's arguments is on another stack.
#define STACK_ARGUMENT_BYTES 512

/// The thread is about to make a call, and has just loaded its stack pointer.
void stacks_call_after_load(struct thread_state *state, uint64_t stack_pointer, bool from_memory);

/// A signal handler starts with this stack pointer.
void stacks_enter_handler(struct thread_state *state, uint64_t stack_pointer);
/// The interrupted code goes on with this one.
void stacks_leave_handler(struct thread_state *state, uint64_t stack_pointer);

/// Hold the lock across both. The second opens the same calls again, in slots that are all 0.
void stacks_before_fork(struct thread_state *state);
void stacks_after_fork(struct thread_state *state, bool is_child);
