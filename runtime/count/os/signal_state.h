/// The program's signal actions, masks and alternate stacks, and the real ones behind them.
///
/// The real action is the program's, with the engine's handler in place of any of its own. The real
/// mask is the program's too, with two exceptions. The signals of faults are always caught and
/// never blocked. And while one signal waits for delivery, all others stay blocked, and so in the
/// kernel.
///
/// The functions that return `long` are system calls, and may return SYSCALL_POSTPONED.
#pragma once

#include "task.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))
#define FAULT_SIGNALS                                                                         \
	(SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGSEGV))
/// These are caught even without a handler, to die of them with the program's own registers.
#define CRASH_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

// The C library keeps these to itself.
#define SA_RESTORER 0x04000000
#define SS_AUTODISARM INT32_MIN

static inline bool signal_action_has_handler(const struct signal_action *action)
{
	return action->handler != (uint64_t)SIG_DFL && action->handler != (uint64_t)SIG_IGN;
}

/// Takes over the ignored signals that this process inherited.
void signal_actions_init(struct task *task);
/// What CLONE_CLEAR_SIGHAND does.
void signal_actions_clear(struct task *task);
void signal_action_set(struct task *task, int number, struct signal_action action);
/// Gives the kernel the default action in place of the engine's handler.
void signal_action_surrender(int number);
/// Hands a signal back to the kernel, for the calling thread.
void signal_queue_again(const struct thread *thread, const siginfo_t *info);

/// These two change nothing and return false if a signal is waiting.
bool signal_mask_set(struct task *task, uint64_t blocked);
bool signal_mask_block_all(void);
/// Ends a period in which all signals were blocked.
void signal_mask_resume(const struct task *task);

/// Makes the real state the program's without exception, for an exec to inherit. Returns false if a
/// signal is waiting.
bool signal_state_expose(const struct task *task);
/// Undoes that.
void signal_state_conceal(struct task *task);

bool alternate_stack_holds(const struct task *task, uint64_t stack_pointer);
/// Returns 0 or a negative errno.
long alternate_stack_set(struct task *task, stack_t stack, uint64_t stack_pointer);

long syscall_sigaction(struct task *task, const uint64_t *arguments);
long syscall_sigprocmask(struct task *task, const uint64_t *arguments);
long syscall_sigaltstack(struct thread *thread, const uint64_t *arguments);
/// For a call that waits under the mask at `mask_address`, which may be 0.
long syscall_with_mask(struct thread *thread, long number, const uint64_t *arguments,
		       uint64_t mask_address);
