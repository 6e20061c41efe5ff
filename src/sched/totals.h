/// The CPU time and the switches of a whole run, from the threads' accounts and the kernel's own.
#pragma once

#include "profile/sched_run.h"
#include "target/proc.h"
#include "target/supervisor.h"

/// The CPU time of hotseat, and of a process that it has attached to.
struct cpu_tally {
	/// 0 for a program that hotseat started.
	pid_t pid;
	struct task_status first;
	/// The process can end at any time, and its times with it.
	struct task_status last;
	uint64_t own_cpu_ns;
	uint64_t own_wakeups;
};

void cpu_tally_start(struct cpu_tally *tally, pid_t pid);
void cpu_tally_look(struct cpu_tally *tally);
/// Sets the run's figures of hotseat itself.
void cpu_tally_stop(struct cpu_tally *tally, struct sched_run *run);

/// Sets the run's switches, CPU time and memory. It must have its threads and its losses. `end` may
/// be NULL.
void totals_settle(struct sched_run *run, const struct cpu_tally *tally,
		   const struct program_end *end);
/// When a CPU leaves idle for a thread, the kernel charges the thread from its wake-up, well before
/// the record of the switch. This moves that CPU time of a settled run from blocked to running.
void totals_book_wakeups(struct sched_run *run);
