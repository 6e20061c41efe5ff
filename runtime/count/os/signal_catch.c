// Except inside recover(), fs may be the program's here: nothing may use thread-local storage.
#include "signal_catch.h"

#include "engine.h"
#include "notices.h"
#include "signal_state.h"
#include "switch.h"
#include "translator.h"

#include <inttypes.h>

enum {
	/// From a perf event: it interrupts like any signal that is sent.
	TRAP_PERF_EVENT = 6
};

/// The kernel's mask is the first word of the C library's.
static uint64_t *mask_of(ucontext_t *context)
{
	return (uint64_t *)&context->uc_sigmask;
}

/// If the thread is at a point where the program's state is known, makes it leave the code cache.
static bool recover(struct thread *thread, greg_t *registers, bool fault)
{
	uint64_t fs_base = cpu_fs_base();
	cpu_set_fs_base(cpu_engine_fs_base);
	bool recovered = translator_recover(thread, registers, fault);
	cpu_set_fs_base(fs_base);
	if (recovered) {
		thread->pc = registers[REG_RIP];
		thread->exit_reason = EXIT_SIGNAL;
		thread->in_cache = false;
		registers[REG_RIP] = (greg_t)switch_exit;
	}
	return recovered;
}

static void set_stepping(struct task *task, greg_t *registers, bool stepping)
{
	task->stepping = stepping;
	registers[REG_EFL] = (registers[REG_EFL] & ~FLAG_TRAP) | (stepping ? FLAG_TRAP : 0);
}

static void head_for_dispatcher(struct thread *thread, greg_t *registers)
{
	// To restart a call, the kernel has put the thread back on the instruction.
	const char *pc = (const char *)registers[REG_RIP];
	if (pc >= switch_syscall_check && pc < switch_syscall_done)
		registers[REG_RIP] = (greg_t)switch_syscall_postpone;
	set_stepping(thread->task, registers,
		     thread->in_cache && !recover(thread, registers, false));
}

static void make_wait(struct thread *thread, const siginfo_t *info, ucontext_t *context,
		      bool is_fault)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	thread->task->waiting = (struct caught_signal){
		.info = *info,
		.is_fault = is_fault,
		.trap_number = registers[REG_TRAPNO],
		.error_code = registers[REG_ERR],
		.fault_address = registers[REG_CR2],
	};
	thread->signal_waiting = true;
	*mask_of(context) = ~FAULT_SIGNALS;
}

static void catch_sent(struct thread *thread, const siginfo_t *info, ucontext_t *context)
{
	uint64_t unblockable_bit = SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS;
	if (unblockable_bit && thread->signal_waiting) {
		thread->task->set_aside[info->si_signo] = *info;
		// The kernel merges a step's trap into a SIGTRAP that is pending already.
		if (thread->task->stepping)
			head_for_dispatcher(thread, context->uc_mcontext.gregs);
	} else if (unblockable_bit & thread->task->blocked) {
		// It is pending for the program, so let it be so in the kernel, for sigwait().
		signal_queue_again(thread, info);
		*mask_of(context) |= unblockable_bit;
	} else {
		make_wait(thread, info, context, false);
		head_for_dispatcher(thread, context->uc_mcontext.gregs);
	}
}

static void catch_fault(struct thread *thread, siginfo_t *info, ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;
	uint64_t real_pc = registers[REG_RIP];
	if (real_pc == (uint64_t)switch_copy_access) {
		registers[REG_RIP] = (greg_t)switch_copy_failed;
		return;
	}
	if (info->si_signo == SIGBUS && translator_is_in_raw_file(thread, info->si_addr)) {
		cpu_set_fs_base(cpu_engine_fs_base);
		translator_refuse_for_room();
	}
	if (!thread->in_cache || !recover(thread, registers, true)) {
		cpu_set_fs_base(cpu_engine_fs_base);
		engine_refuse("the counting engine itself got signal %d at %#" PRIx64
			      ", for address "
			      "%p, some time after the program was at %#" PRIx64,
			      info->si_signo, real_pc, info->si_addr, thread->pc);
	}
	set_stepping(thread->task, registers, false);
	// A signal that was there first goes first. The instruction will fault again afterwards.
	if (thread->signal_waiting)
		return;
	if (info->si_signo != SIGSEGV && info->si_signo != SIGBUS && info->si_addr)
		info->si_addr = (void *)thread->pc;
	make_wait(thread, info, context, true);
}

static void catch_step(struct thread *thread, greg_t *registers)
{
	if (!thread->task->stepping) {
		if (thread->in_cache && !recover(thread, registers, false))
			return;
		cpu_set_fs_base(cpu_engine_fs_base);
		notice_refuse_at(thread->pc, "the code",
				 "it single-steps itself with the trap flag");
	}
	head_for_dispatcher(thread, registers);
}

static bool is_fault(const struct thread *thread, const siginfo_t *info, const greg_t *registers)
{
	if (!(SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS) || info->si_code <= 0 ||
	    (info->si_signo == SIGTRAP && info->si_code == TRAP_PERF_EVENT))
		return false;
	// Crash handlers send themselves a copy of the fault. It arrives as a system call returns,
	// which leaves the return address in rcx.
	return thread->in_cache || registers[REG_RCX] != registers[REG_RIP];
}

/// The Java runtime, for one, sets the alignment-check flag to identify the processor. The code
/// that counts does not align its accesses, so the flag is turned off for each instruction that
/// faults.
static void waive_alignment(struct task *task, greg_t *registers, bool waived)
{
	task->alignment_waived = waived;
	set_stepping(task, registers, task->stepping);
	if (waived)
		registers[REG_EFL] = (registers[REG_EFL] & ~FLAG_ALIGNMENT_CHECK) | FLAG_TRAP;
	else
		registers[REG_EFL] |= FLAG_ALIGNMENT_CHECK;
}

void signal_catch(int number, siginfo_t *info, void *context)
{
	// The kernel leaves that flag as it finds it.
	__builtin_ia32_writeeflags_u64(FLAGS_INITIAL);
	struct thread *thread = thread_current();
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	bool is_step = number == SIGTRAP && info->si_code == TRAP_TRACE;
	if (thread->task->alignment_waived) {
		waive_alignment(thread->task, registers, false);
		if (is_step && !thread->task->stepping)
			return;
	}
	if (is_step)
		catch_step(thread, registers);
	else if (number == SIGBUS && info->si_code == BUS_ADRALN && thread->in_cache)
		waive_alignment(thread->task, registers, true);
	else if (is_fault(thread, info, registers))
		catch_fault(thread, info, context);
	else
		catch_sent(thread, info, context);
}
