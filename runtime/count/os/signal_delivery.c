#include "signal_delivery.h"

#include "engine.h"
#include "kernel.h"
#include "life_cycle.h"
#include "signal_state.h"
#include "switch.h"
#include "translator.h"

struct signal_frame {
	uint64_t return_address;
	uint64_t context_flags;
	uint64_t link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
	siginfo_t info;
};

enum {
	RED_ZONE_BYTES = 128,
	/// UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS.
	CONTEXT_FLAGS = 7,
	TRAP_INVALID_OPCODE = 6,
	TRAP_PROTECTION = 13,
	TRAP_PAGE_FAULT = 14,
	/// A page fault's error code, for an instruction fetch in user mode.
	ERROR_USER_FETCH = 0x14,
	/// Where the kernel describes the extended state, in bytes that FXSAVE leaves alone.
	SOFTWARE_BYTES_OFFSET = 464,
	/// It ignores the signals that it has no handler for, other than real faults.
	NAMESPACE_FIRST_PID = 1,
	STATUS_OF_SIGNAL = 128,
};

/// The selectors of cs, gs, fs and ss.
#define USER_SEGMENTS INT64_C(0x002b000000000033)

/// A frame whose system call is still due shows the thread on that instruction, as the kernel's
/// would. A reserved word repeats the address, so that the call is not counted again on return.
static unsigned long long *due_syscall_address(mcontext_t *machine)
{
	return &machine->__reserved1[0];
}

static struct signal_frame describe_thread(const struct thread *thread,
					   const struct caught_signal *signal)
{
	const struct task *task = thread->task;
	struct signal_frame frame = {
		.context_flags = CONTEXT_FLAGS,
		.stack = task->alternate_stack,
		.mask = task->mask_is_suspended ? task->suspended_mask : task->blocked,
		.info = signal->info,
	};
	greg_t *registers = frame.machine.gregs;
	for (int i = 0; i < GUEST_REGISTER_COUNT; i++)
		registers[register_in_context(i)] = (greg_t)thread->registers[i];
	registers[REG_RIP] = (greg_t)thread->pc;
	registers[REG_EFL] = (greg_t)thread->flags;
	registers[REG_CSGSFS] = USER_SEGMENTS;
	registers[REG_ERR] = (greg_t)signal->error_code;
	registers[REG_TRAPNO] = (greg_t)signal->trap_number;
	registers[REG_OLDMASK] = (greg_t)frame.mask;
	registers[REG_CR2] = (greg_t)signal->fault_address;
	if (task->syscall_due) {
		registers[REG_RIP] -= SYSCALL_INSTRUCTION_BYTES;
		*due_syscall_address(&frame.machine) = registers[REG_RIP];
	}
	if (frame.info.si_signo == SIGSYS && frame.info.si_call_addr == switch_syscall_done)
		frame.info.si_call_addr = (void *)thread->pc;
	return frame;
}

static bool write_vector_state(const struct thread *thread, uint64_t address)
{
	const uint32_t end_mark = FP_XSTATE_MAGIC2;
	const struct _fpx_sw_bytes description = {
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = cpu_vector_bytes + sizeof(end_mark),
		.xstate_bv = cpu_vector_components,
		.xstate_size = cpu_vector_bytes,
	};
	return guest_write(address, thread->vector_state, cpu_vector_bytes) &&
	       guest_write(address + SOFTWARE_BYTES_OFFSET, &description, sizeof(description)) &&
	       guest_write(address + cpu_vector_bytes, &end_mark, sizeof(end_mark));
}

static bool read_vector_state(struct thread *thread, uint64_t address)
{
	struct _fpx_sw_bytes description;
	if (!address) {
		vector_state_reset(thread->vector_state);
		return true;
	}
	if (!guest_read(&description, address + SOFTWARE_BYTES_OFFSET, sizeof(description)))
		return false;
	bool extended = description.magic1 == FP_XSTATE_MAGIC1;
	bool read = guest_read(thread->vector_state, address,
			       extended ? cpu_vector_bytes : sizeof(struct _fpstate));
	vector_state_sanitise(thread->vector_state, extended);
	return read;
}

/// Returns the frame's address, or 0 if there is no room for it.
static uint64_t push_frame(const struct thread *thread, const struct caught_signal *signal,
			   const struct signal_action *action)
{
	const struct task *task = thread->task;
	const stack_t *alternate = &task->alternate_stack;
	uint64_t top = thread->registers[GUEST_RSP] - RED_ZONE_BYTES;
	bool on_alternate = alternate_stack_holds(task, thread->registers[GUEST_RSP]);
	if ((action->flags & SA_ONSTACK) && alternate->ss_size > 0 &&
	    !alternate_stack_holds(task, top)) {
		top = (uint64_t)alternate->ss_sp + alternate->ss_size;
		on_alternate = true;
	}
	struct signal_frame frame = describe_thread(thread, signal);
	uint64_t vector_address = (top - cpu_vector_bytes - FP_XSTATE_MAGIC2_SIZE) & -UINT64_C(64);
	// Aligned as just after a call.
	uint64_t address = ((vector_address - sizeof(frame)) & -UINT64_C(16)) - sizeof(uint64_t);
	frame.return_address = action->restorer;
	frame.machine.fpregs = (fpregset_t)vector_address;
	if (!(action->flags & SA_RESTORER) ||
	    (on_alternate && address <= (uint64_t)alternate->ss_sp))
		return 0;
	bool written = write_vector_state(thread, vector_address) &&
		       guest_write(address, &frame, sizeof(frame));
	return written ? address : 0;
}

static bool enter_handler(struct thread *thread, const struct caught_signal *signal,
			  struct signal_action action)
{
	struct task *task = thread->task;
	int number = signal->info.si_signo;
	uint64_t frame = push_frame(thread, signal, &action);
	if (!frame)
		return false;
	thread->registers[GUEST_RSP] = frame;
	thread->registers[GUEST_RDI] = number;
	thread->registers[GUEST_RSI] = frame + offsetof(struct signal_frame, info);
	thread->registers[GUEST_RDX] = frame + offsetof(struct signal_frame, context_flags);
	thread->registers[GUEST_RAX] = 0;
	thread->flags &= ~(uint64_t)FLAG_DIRECTION;
	thread->pc = action.handler;
	vector_state_reset(thread->vector_state);

	task->syscall_due = task->mask_is_suspended = false;
	task->blocked |= action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
	if (task->alternate_stack.ss_flags & SS_AUTODISARM)
		task->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
	translator_signal_enter(thread);
	return true;
}

/// Gives the processor the program's own state, with the signal pending. It is fatal before any
/// instruction runs, and a core file shows what it would have natively.
static _Noreturn void crash(struct thread *thread, const struct caught_signal *signal)
{
	int number = signal->info.si_signo;
	life_cycle_finish(thread, COUNT_ENDING_SIGNAL);
	if (thread->pid == NAMESPACE_FIRST_PID)
		KERNEL_CALL(SYS_exit_group, STATUS_OF_SIGNAL + number);
	struct signal_frame frame = describe_thread(thread, signal);
	write_vector_state(thread, (uint64_t)thread->vector_state);
	frame.machine.fpregs = thread->vector_state;
	frame.mask = ~SIGNAL_BIT(number);
	kernel_block_signals();
	// No other thread may change the action from here on.
	if (!thread->task->borrows_memory)
		engine_lock();
	signal_action_surrender(number);
	signal_queue_again(thread, &signal->info);
	cpu_set_fs_base(thread->fs_base);
	switch_to_context(&frame.context_flags);
}

static void act_by_default(struct thread *thread, const struct caught_signal *signal)
{
	// Other signals get here only if their handler was removed after they were caught.
	if (!(SIGNAL_BIT(signal->info.si_signo) & CRASH_SIGNALS))
		signal_queue_again(thread, &signal->info);
	else if (signal->is_fault || thread->pid != NAMESPACE_FIRST_PID)
		crash(thread, signal);
}

static struct signal_action take_action(struct task *task, int number)
{
	engine_lock();
	struct signal_action action = task->actions->by_number[number];
	if (signal_action_has_handler(&action) && (action.flags & SA_RESETHAND)) {
		struct signal_action reset = action;
		reset.handler = (uint64_t)SIG_DFL;
		signal_action_set(task, number, reset);
	}
	engine_unlock();
	return action;
}

/// Returns false if the signal has a handler, but its frame cannot be written.
static bool act(struct thread *thread, const struct caught_signal *signal)
{
	int number = signal->info.si_signo;
	struct signal_action action = take_action(thread->task, number);
	bool is_blocked_fault = signal->is_fault && (thread->task->blocked & SIGNAL_BIT(number));
	if (signal_action_has_handler(&action) && !is_blocked_fault)
		return enter_handler(thread, signal, action);
	if (signal->is_fault || action.handler == (uint64_t)SIG_DFL)
		act_by_default(thread, signal);
	return true;
}

void signal_deliver(struct thread *thread)
{
	static const struct caught_signal bad_frame = {
		.info = {.si_signo = SIGSEGV, .si_code = SI_KERNEL}, .is_fault = true};
	struct task *task = thread->task;
	if (!act(thread, &task->waiting) &&
	    (task->waiting.info.si_signo == SIGSEGV || !act(thread, &bad_frame)))
		crash(thread, &bad_frame);
	if (task->mask_is_suspended)
		task->blocked = task->suspended_mask;
	task->mask_is_suspended = false;

	kernel_block_signals();
	thread->signal_waiting = false;
	for (int number = 1; number < FAULT_SIGNAL_LIMIT; number++) {
		if (task->set_aside[number].si_signo)
			signal_queue_again(thread, &task->set_aside[number]);
		task->set_aside[number].si_signo = 0;
	}
	signal_mask_resume(task);
}

void signal_raise_fault(struct thread *thread, int number, int code, uint64_t address)
{
	if (!signal_mask_block_all())
		return;
	struct caught_signal *signal = &thread->task->waiting;
	*signal = (struct caught_signal){.info = {.si_signo = number, .si_code = code},
					 .is_fault = true};
	signal->info.si_addr = (void *)address;
	if (number == SIGILL) {
		signal->trap_number = TRAP_INVALID_OPCODE;
	} else if (code == SI_KERNEL) {
		signal->trap_number = TRAP_PROTECTION;
	} else {
		signal->trap_number = TRAP_PAGE_FAULT;
		signal->error_code = ERROR_USER_FETCH;
		signal->fault_address = address;
	}
	thread->signal_waiting = true;
	kernel_restore_signals(~FAULT_SIGNALS);
}

void signal_return(struct thread *thread)
{
	struct task *task = thread->task;
	struct signal_frame frame;
	uint64_t address = thread->registers[GUEST_RSP] - sizeof(frame.return_address);
	if (!guest_read(&frame, address, offsetof(struct signal_frame, info)) ||
	    !read_vector_state(thread, (uint64_t)frame.machine.fpregs)) {
		signal_raise_fault(thread, SIGSEGV, SI_KERNEL, 0);
		return;
	}
	if (!signal_mask_set(task, frame.mask))
		return;
	const greg_t *registers = frame.machine.gregs;
	for (int i = 0; i < GUEST_REGISTER_COUNT; i++)
		thread->registers[i] = registers[register_in_context(i)];
	thread->flags =
		(thread->flags & ~(uint64_t)FLAGS_RESTORED) | (registers[REG_EFL] & FLAGS_RESTORED);
	thread->pc = registers[REG_RIP];
	task->syscall_due = thread->pc && *due_syscall_address(&frame.machine) == thread->pc;
	if (task->syscall_due)
		thread->pc += SYSCALL_INSTRUCTION_BYTES;
	alternate_stack_set(task, frame.stack, thread->registers[GUEST_RSP]);
	translator_signal_return(thread);
}
