/// What the engine keeps for a thread in place of the kernel, and the stacks that it runs on.
#pragma once

#include "cpu.h"
#include "thread.h"

#include <signal.h>
#include <stdalign.h>

enum {
	SIGNAL_COUNT = 64,
	/// SIGILL, SIGTRAP, SIGBUS, SIGFPE and SIGSEGV are all below this.
	FAULT_SIGNAL_LIMIT = SIGSEGV + 1,
};

/// As rt_sigaction() takes it.
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

struct signal_actions {
	struct signal_action by_number[SIGNAL_COUNT + 1];
};

struct caught_signal {
	siginfo_t info;
	/// The thread's own instruction caused it, so it can be neither blocked nor ignored.
	bool is_fault;
	/// What the processor said about a fault.
	uint64_t trap_number;
	uint64_t error_code;
	uint64_t fault_address;
};

struct task {
	/// With room for the mark that ends it in a signal frame.
	alignas(64) uint8_t vector_state[VECTOR_STATE_BYTES + FP_XSTATE_MAGIC2_SIZE];

	/// Points at `own_actions` of this task or another.
	struct signal_actions *actions;
	struct signal_actions own_actions;
	/// The signals that the program has blocked.
	uint64_t blocked;
	/// While a call such as sigsuspend() has replaced `blocked`, the mask to go back to.
	uint64_t suspended_mask;
	bool mask_is_suspended;
	stack_t alternate_stack;

	/// Valid while the thread's `signal_waiting` is set.
	struct caught_signal waiting;
	/// Signals that the engine cannot block, and that were sent while another was waiting.
	siginfo_t set_aside[FAULT_SIGNAL_LIMIT];
	bool stepping;
	/// The alignment-check flag is off for one step.
	bool alignment_waived;
	/// The system call before `pc` has been counted, but is still to be made.
	bool syscall_due;

	/// A process of its own that shares its parent's memory, as after vfork().
	bool borrows_memory;
	/// Its parent, which sleeps until it has gone, releases it.
	bool parent_waits;
	/// It was made with CLONE_CLEAR_SIGHAND.
	bool clears_actions;
	/// It has asked for ptrace().
	bool traced;
	/// What it allocated for an exec, and cannot free if that succeeds.
	char **exec_environment;

	_Atomic bool in_use;
	/// Other tasks use `own_actions`.
	bool lends_actions;
	struct task *next;
};

/// Returns a thread with a task, whose registers are zero and whose vector state is initial.
struct thread *task_new_thread(void);
/// For a thread that no longer runs, or never did.
void task_release_thread(struct thread *thread);
/// After a fork, in which only one thread survives.
void task_release_others(const struct task *survivor);

/// The memory that the task's own C code is to use as its stack.
stack_t task_engine_stack(struct task *task);

/// Makes the calling kernel thread be `thread`. Signals must be blocked.
void task_adopt(struct thread *thread);
/// Stores the ids that the kernel has for the caller.
void task_identify(struct thread *thread);
