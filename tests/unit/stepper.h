/// Runs a program one instruction at a time, keeps its true call stack by watching calls, returns
/// and signals, and fails the test as soon as the unwinder gives a frame that is not in it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stepping_options {
	/// NULL-terminated.
	char *const *argv;
	/// Starts in the dynamic loader, rather than at the program's entry point.
	bool includes_loader;
	/// Steps only through this function of a Go program, which main.main calls.
	const char *go_function;
};

struct stepping_result {
	size_t steps;
	/// Stacks that did not reach a root, apart from those in the last steps of swapcontext().
	size_t cut;
	size_t in_vdso;
	size_t in_signal_handlers;
	size_t in_other_tasks;
	size_t in_coroutines;
	/// Go stacks that ended at a switch to the thread's own stack.
	size_t on_system_stack;
	size_t with_frame_pointers;
	/// Stacks that reached a root from rip and rsp alone.
	size_t complete_without_registers;
};

struct stepping_result step_through(const struct stepping_options *options);
