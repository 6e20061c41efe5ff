/// Counts a tick, and delays the thread.
///
/// A delay is a whole number of ticks long. The thread then goes on at the same point of the
/// event's period as without one, so each tick stands for the same work, whatever was slowed before
/// it. Shorter delays would move time from one line to the next.

#include "tick.h"

#include <sys/param.h>

#include "kernel.h"
#include "session.h"
#include "signal_entry.h"
#include "spare_stacks.h"
#include "walk.h"

enum {
	/// The program's own signals wait meanwhile. What is left is due at the next tick.
	LONGEST_DELAY_TICKS = 2 * CAUSAL_MAX_FACTOR,
	/// hotseat takes a moment to find a new thread. More than this was not its start.
	LONGEST_START_TICKS = 32,
	/// A signal takes at most this part of a tick. Any more was the program's own work.
	SIGNAL_FRACTION = 16,
};

/// Only one thread writes to these, which saves the lock prefix.
static void add_to(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

/// The kernel drops the ticks that fall into itself, as a signal would cut a system call short.
/// They show as CPU time that has passed without one.
static uint64_t count_kernel_ticks(const struct causal_thread *thread, uint64_t cpu_ns)
{
	uint64_t ticks = (cpu_ns - thread->tick_cpu_ns + CAUSAL_TICK_NS / 2) / CAUSAL_TICK_NS;
	bool is_after_break = thread->tick_cpu_ns == 0 && ticks > LONGEST_START_TICKS;
	return ticks == 0 || is_after_break ? 0 : ticks - 1;
}

static void count_line(struct location location)
{
	uint32_t line = location.line;
	if (atomic_fetch_add_explicit(&session->line_ticks[line], 1, memory_order_relaxed) == 0)
		session->seen_ranges[session->seen_count++ % CAUSAL_MAX_LINES] = location.range + 1;
}

static uint64_t thread_cpu_ns(void)
{
	return kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/// Spins from one CPU time to another, and returns the one reached. The time-stamp counter keeps
/// it out of the kernel, but also runs while the thread has lost its CPU.
static uint64_t spin_until(uint64_t cpu_ns, uint64_t end_ns)
{
	for (; cpu_ns < end_ns; cpu_ns = thread_cpu_ns()) {
		uint64_t cycles = (end_ns - cpu_ns) * session->cycles_per_tick / CAUSAL_TICK_NS;
		uint64_t start = __builtin_ia32_rdtsc();
		// Counting the turns too ends the loop where the counter is slow or stuck.
		for (uint64_t turns = 0; __builtin_ia32_rdtsc() - start < cycles && turns < cycles;)
			turns++;
	}
	return cpu_ns;
}

static void pay_debt(struct causal_thread *thread)
{
	if (thread->debt < CAUSAL_FACTOR_ONE / 2)
		return;
	uint64_t cpu_ns = thread_cpu_ns();
	uint64_t end_ns = cpu_ns - MIN(thread->overrun_ns, cpu_ns);
	for (int paid = 0; paid < LONGEST_DELAY_TICKS && thread->debt >= CAUSAL_FACTOR_ONE / 2 &&
			   thread->window_serial == session->window_serial;
	     paid++) {
		end_ns += CAUSAL_TICK_NS;
		cpu_ns = spin_until(cpu_ns, end_ns);
		thread->debt -= CAUSAL_FACTOR_ONE;
		add_to(&thread->delay_ticks, 1);
	}
	thread->tick_cpu_ns = cpu_ns;
	thread->overrun_ns = MIN(cpu_ns - end_ns, CAUSAL_TICK_NS);
}

void tick_settle_up(struct causal_thread *thread)
{
	thread->is_settling_up = true;
	atomic_signal_fence(memory_order_seq_cst);
	uint64_t cpu_ns = thread_cpu_ns();
	if (thread->tick_cpu_ns != 0 && thread->window_serial == session->window_serial) {
		int64_t work_ns = (int64_t)MIN(cpu_ns - thread->tick_cpu_ns, CAUSAL_TICK_NS);
		int64_t due_ns =
			(work_ns * thread->last_charge + thread->debt * (int64_t)CAUSAL_TICK_NS) /
			CAUSAL_FACTOR_ONE;
		due_ns = MIN(MAX(due_ns, 0), LONGEST_DELAY_TICKS * (int64_t)CAUSAL_TICK_NS);
		thread->tick_cpu_ns = spin_until(cpu_ns, cpu_ns + (uint64_t)due_ns);
		thread->debt = 0;
	}
	atomic_signal_fence(memory_order_seq_cst);
	thread->is_settling_up = false;
}

static void charge_tick(struct causal_thread *thread, struct location location,
			uint64_t kernel_ticks)
{
	uint32_t serial = session->window_serial;
	const struct causal_window *window = &session->windows[serial % 2];
	if (thread->window_serial != serial) {
		thread->window_serial = serial;
		thread->debt %= CAUSAL_FACTOR_ONE / 2;
	}

	bool is_marked = location.place == CAUSAL_IN_SCOPE && window->marks[location.line];
	if (location.place == CAUSAL_IN_SCOPE)
		count_line(location);
	add_to(&thread->ticks[location.place], 1);
	add_to(&thread->ticks[CAUSAL_IN_KERNEL], kernel_ticks);
	add_to(&thread->marked_ticks, is_marked);

	// To delay a thread that only waits would make it late for what it waits for.
	thread->last_charge = 0;
	if (location.is_spinning)
		return;
	int64_t other_extra = (int64_t)window->other_factor - CAUSAL_FACTOR_ONE;
	int64_t marked_extra = (int64_t)window->marked_factor - CAUSAL_FACTOR_ONE;
	thread->last_charge = is_marked ? marked_extra : other_extra;
	thread->debt += thread->last_charge + (int64_t)kernel_ticks * other_extra;
}

/// An interrupt that is due while the kernel returns comes at the first instruction after it. A
/// system call leaves that one's address in rcx, and a fault sets the resume flag. But so does an
/// interrupted string instruction.
static bool is_back_from_kernel(const mcontext_t *registers, uint64_t kernel_ticks)
{
	const greg_t resume_flag = 1 << 16;
	return registers->gregs[REG_RCX] == registers->gregs[REG_RIP] ||
	       (kernel_ticks > 0 && (registers->gregs[REG_EFL] & resume_flag));
}

/// This goes by how often lines enter the kernel, not by how long they stay. That is enough to
/// doubt a line's gain, but not to experiment with.
static void suspect_line(struct causal_thread *thread, struct location location,
			 const mcontext_t *registers, uint64_t kernel_ticks)
{
	if (is_back_from_kernel(registers, kernel_ticks) && location.place != CAUSAL_UNRESOLVED)
		thread->kernel_line = location.place == CAUSAL_IN_SCOPE ? location.line + 1 : 0;
	uint32_t line = thread->kernel_line - 1;
	if (line < CAUSAL_MAX_LINES && kernel_ticks > 0)
		session->line_kernel_ticks[line] += kernel_ticks;
}

void tick_take(int number, const siginfo_t *info, ucontext_t *context)
{
	(void)number;
	if ((unsigned)info->si_fd >= CAUSAL_MAX_THREADS)
		return;
	struct causal_thread *thread = &session->threads[info->si_fd];
	add_to(&thread->signals, 1);
	spare_stacks_lend((uint32_t)info->si_fd, context);

	if (thread->is_settling_up)
		return;
	uint64_t cpu_ns = thread_cpu_ns();
	if (cpu_ns >= thread->tick_cpu_ns + CAUSAL_TICK_NS / 4) {
		uint64_t kernel_ticks = count_kernel_ticks(thread, cpu_ns);
		thread->tick_cpu_ns = cpu_ns;
		const struct causal_process *process =
			&session->processes[thread->process % CAUSAL_MAX_PROCESSES];
		struct location location = walk_to_line(process, &context->uc_mcontext);
		suspect_line(thread, location, &context->uc_mcontext, kernel_ticks);
		charge_tick(thread, location, kernel_ticks);
		pay_debt(thread);
	} else {
		// The ticks that fell into a delay arrive right after it, and make it longer.
		// However many they are, none may pass for a new one, or the program would never
		// run again.
		thread->overrun_ns +=
			MIN(cpu_ns - thread->tick_cpu_ns, CAUSAL_TICK_NS / SIGNAL_FRACTION);
		if (thread->tick_cpu_ns != 0)
			thread->tick_cpu_ns = cpu_ns;
	}
	// The event has used up its credit, and is off until hotseat gives it more.
	if (info->si_code == POLL_HUP)
		thread->tick_cpu_ns = 0;
}
