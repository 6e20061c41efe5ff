#include "signal_state.h"

#include "engine.h"
#include "kernel.h"
#include "signal_catch.h"
#include "switch.h"

#include <errno.h>

enum {
	MASK_BYTES = sizeof(uint64_t),
	SMALLEST_ALTERNATE_STACK_BYTES = 2048,
	SA_EXPOSE_TAGBITS = 0x800,
};

/// Those that the kernel acts on before a handler runs.
#define EARLY_FLAGS (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_RESTART)
#define KNOWN_FLAGS                                                                        \
	(EARLY_FLAGS | SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND | SA_RESTORER | \
	 SA_EXPOSE_TAGBITS)

static void set_real_action(int number, const struct signal_action *action)
{
	KERNEL_CALL(SYS_rt_sigaction, number, action, NULL, MASK_BYTES);
}

void signal_action_set(struct task *task, int number, struct signal_action action)
{
	struct signal_action real = action;
	bool has_handler = signal_action_has_handler(&action);
	uint64_t always_caught =
		action.handler == (uint64_t)SIG_DFL ? CRASH_SIGNALS : FAULT_SIGNALS;
	if (has_handler || (SIGNAL_BIT(number) & always_caught))
		real = (struct signal_action){
			.handler = (uint64_t)signal_catch,
			.flags = SA_SIGINFO | SA_ONSTACK | SA_RESTORER |
				 (has_handler ? action.flags & EARLY_FLAGS : SA_RESTART),
			.restorer = (uint64_t)switch_signal_return,
			.mask = UINT64_MAX,
		};
	engine_lock();
	task->actions->by_number[number] = action;
	set_real_action(number, &real);
	engine_unlock();
}

void signal_actions_init(struct task *task)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		struct signal_action *action = &task->actions->by_number[number];
		KERNEL_CALL(SYS_rt_sigaction, number, NULL, action, MASK_BYTES);
		if (SIGNAL_BIT(number) & CRASH_SIGNALS)
			signal_action_set(task, number, *action);
	}
}

void signal_actions_clear(struct task *task)
{
	// The kernel has cleared the real handlers, and left what is ignored, except for faults.
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		struct signal_action *action = &task->actions->by_number[number];
		*action = (struct signal_action){
			.handler = signal_action_has_handler(action) ? 0 : action->handler};
		if (SIGNAL_BIT(number) & CRASH_SIGNALS)
			signal_action_set(task, number, *action);
	}
}

void signal_queue_again(const struct thread *thread, const siginfo_t *info)
{
	if (KERNEL_CALL(SYS_rt_tgsigqueueinfo, thread->pid, thread->tid, info->si_signo, info) < 0)
		KERNEL_CALL(SYS_tkill, thread->tid, info->si_signo);
}

void signal_action_surrender(int number)
{
	set_real_action(number, &(struct signal_action){0});
}

static bool set_real_mask(uint64_t mask)
{
	const uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&mask, 0, MASK_BYTES};
	return switch_syscall(SYS_rt_sigprocmask, arguments) != SYSCALL_POSTPONED;
}

bool signal_mask_set(struct task *task, uint64_t blocked)
{
	// First, as the handler reads it for the signals that the new mask lets in.
	uint64_t old = task->blocked;
	task->blocked = blocked & ~UNBLOCKABLE_SIGNALS;
	if (set_real_mask(blocked & ~FAULT_SIGNALS))
		return true;
	task->blocked = old;
	return false;
}

bool signal_mask_block_all(void)
{
	return set_real_mask(UINT64_MAX);
}

void signal_mask_resume(const struct task *task)
{
	kernel_restore_signals(task->blocked & ~FAULT_SIGNALS);
}

static bool is_ignored_fault(const struct task *task, int number)
{
	return (SIGNAL_BIT(number) & FAULT_SIGNALS) &&
	       task->actions->by_number[number].handler == (uint64_t)SIG_IGN;
}

bool signal_state_expose(const struct task *task)
{
	if (!set_real_mask(task->blocked))
		return false;
	for (int number = 1; number < FAULT_SIGNAL_LIMIT; number++)
		if (is_ignored_fault(task, number))
			set_real_action(number, &task->actions->by_number[number]);
	return true;
}

void signal_state_conceal(struct task *task)
{
	for (int number = 1; number < FAULT_SIGNAL_LIMIT; number++)
		if (is_ignored_fault(task, number))
			signal_action_set(task, number, task->actions->by_number[number]);
	// If a signal is waiting, its delivery sets the mask.
	signal_mask_set(task, task->blocked);
}

long syscall_sigaction(struct task *task, const uint64_t *arguments)
{
	int number = (int)arguments[0];
	uint64_t new_address = arguments[1], old_address = arguments[2];
	struct signal_action action = {0};
	if (arguments[3] != MASK_BYTES)
		return -EINVAL;
	if (new_address && !guest_read(&action, new_address, sizeof(action)))
		return -EFAULT;
	if (number < 1 || number > SIGNAL_COUNT ||
	    (new_address && (SIGNAL_BIT(number) & UNBLOCKABLE_SIGNALS)))
		return -EINVAL;
	action.flags &= KNOWN_FLAGS;
	action.mask &= ~UNBLOCKABLE_SIGNALS;

	engine_lock();
	struct signal_action old = task->actions->by_number[number];
	if (new_address)
		signal_action_set(task, number, action);
	engine_unlock();
	return !old_address || guest_write(old_address, &old, sizeof(old)) ? 0 : -EFAULT;
}

long syscall_sigprocmask(struct task *task, const uint64_t *arguments)
{
	int how = (int)arguments[0];
	uint64_t new_address = arguments[1], old_address = arguments[2];
	uint64_t old = task->blocked, mask;
	if (arguments[3] != MASK_BYTES)
		return -EINVAL;
	if (new_address) {
		if (!guest_read(&mask, new_address, sizeof(mask)))
			return -EFAULT;
		if (how == SIG_BLOCK)
			mask = old | mask;
		else if (how == SIG_UNBLOCK)
			mask = old & ~mask;
		else if (how != SIG_SETMASK)
			return -EINVAL;
		if (!signal_mask_set(task, mask))
			return SYSCALL_POSTPONED;
	}
	return !old_address || guest_write(old_address, &old, sizeof(old)) ? 0 : -EFAULT;
}

long syscall_with_mask(struct thread *thread, long number, const uint64_t *arguments,
		       uint64_t mask_address)
{
	struct task *task = thread->task;
	uint64_t mask;
	if (!mask_address || !guest_read(&mask, mask_address, sizeof(mask)))
		return switch_syscall(number, arguments);
	task->suspended_mask = task->blocked;
	task->blocked = mask & ~UNBLOCKABLE_SIGNALS;
	long result = switch_syscall(number, arguments);
	// The handler of the signal that ended the wait starts from the call's mask.
	task->mask_is_suspended = result == -EINTR && thread->signal_waiting;
	if (!task->mask_is_suspended)
		task->blocked = task->suspended_mask;
	return result;
}

bool alternate_stack_holds(const struct task *task, uint64_t stack_pointer)
{
	const stack_t *stack = &task->alternate_stack;
	uint64_t base = (uint64_t)stack->ss_sp;
	return !(stack->ss_flags & SS_AUTODISARM) && stack_pointer > base &&
	       stack_pointer - base <= stack->ss_size;
}

long alternate_stack_set(struct task *task, stack_t stack, uint64_t stack_pointer)
{
	int mode = stack.ss_flags & ~SS_AUTODISARM;
	if (alternate_stack_holds(task, stack_pointer))
		return -EPERM;
	if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
		return -EINVAL;
	if (mode == SS_DISABLE)
		stack = (stack_t){.ss_flags = stack.ss_flags};
	else if (stack.ss_size < SMALLEST_ALTERNATE_STACK_BYTES)
		return -ENOMEM;
	task->alternate_stack = stack;
	return 0;
}

long syscall_sigaltstack(struct thread *thread, const uint64_t *arguments)
{
	struct task *task = thread->task;
	uint64_t new_address = arguments[0], old_address = arguments[1];
	uint64_t stack_pointer = thread->registers[GUEST_RSP];
	stack_t old = task->alternate_stack, stack;
	old.ss_flags &= SS_AUTODISARM;
	if (old.ss_size == 0)
		old.ss_flags |= SS_DISABLE;
	else if (alternate_stack_holds(task, stack_pointer))
		old.ss_flags |= SS_ONSTACK;
	if (new_address) {
		if (!guest_read(&stack, new_address, sizeof(stack)))
			return -EFAULT;
		long result = alternate_stack_set(task, stack, stack_pointer);
		if (result < 0)
			return result;
	}
	return !old_address || guest_write(old_address, &old, sizeof(old)) ? 0 : -EFAULT;
}
