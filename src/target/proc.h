/// What /proc says about other processes. They may end at any moment, so a failure is no error:
/// it gives false, 0 or nothing.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vec.h"

enum {
	TASK_NAME_BYTES = 16,
	/// The unit of sizes in /proc, and in getrusage().
	PROC_KB_BYTES = 1024,
	SYSTEM_CALL_ARGUMENTS = 6
};

typedef VEC(pid_t) pid_list;

/// Replaces *out with the contents of /proc/PID/NAME. A thread's id will do for PID.
bool proc_read(pid_t pid, const char *name, struct buffer *out);
/// The last number in a line of /proc/PID/status, such as "PPid" or "NSpid".
uint64_t proc_status_number(pid_t pid, const char *field);
/// Whether a set of signals in that file, such as "SigCgt", has one.
bool proc_status_has_signal(pid_t pid, const char *field, int signal_number);
/// The number in a file of /proc/sys, such as "kernel/perf_event_paranoid".
bool proc_setting(const char *name, long *out);

/// The flags of a descriptor, as open() has them.
bool proc_descriptor_flags(pid_t pid, int fd, int *out);
/// True if the thread is there, and has no signal waiting that would interrupt a system call.
bool proc_is_undisturbed(pid_t tid);

/// These append.
void proc_list_processes(pid_list *out);
void proc_list_threads(pid_t pid, pid_list *out);
/// The id of the newest process or thread on the machine.
pid_t proc_newest_id(void);

struct task_status {
	char name[TASK_NAME_BYTES];
	/// As ps shows it: R, S, D, T, t, Z and so on.
	char state;
	pid_t parent;
	uint64_t user_ns;
	uint64_t system_ns;
};

static inline bool task_status_has_ended(const struct task_status *status)
{
	return status->state == 'Z' || status->state == 'X';
}

/// With `tid` 0, the times are those of the whole process.
bool proc_task_status(pid_t pid, pid_t tid, struct task_status *out);

bool proc_thread_has_ended(pid_t pid, pid_t tid);
/// A process lives on after its main thread, until all have ended.
bool proc_has_ended(pid_t pid);
/// A thread through which /proc shows the process's memory and files. A main thread that has ended
/// has none.
pid_t proc_living_thread(pid_t pid);
/// A path that leads to the process's executable, even once that is deleted. The caller frees it.
char *proc_executable_link(pid_t pid);

/// Columns of /proc/PID/stat, as proc(5) numbers them.
enum stat_column {
	/// Of the children that have been waited for.
	STAT_CHILD_FAULTS = 11,
	STAT_START_TICKS = 22,
	STAT_HEAP_START = 47,
};

uint64_t proc_stat_number(pid_t pid, enum stat_column column);
/// An entry of the auxiliary vector, such as AT_ENTRY, or 0.
uint64_t proc_auxiliary_value(pid_t tid, uint64_t type);

struct thread_activity {
	/// While the thread runs on another CPU, this lags by up to a tick of the kernel's.
	uint64_t cpu_ns;
	/// The time that it has been runnable without a CPU, up to when it last got one.
	uint64_t waiting_ns;
	/// How often it has been given a CPU.
	uint64_t runs;
};

bool proc_thread_activity(pid_t tid, struct thread_activity *out);

struct thread_switches {
	uint64_t voluntary;
	uint64_t involuntary;
	/// 0 if the kernel does not say.
	uint64_t migrations;
};

bool proc_thread_switches(pid_t tid, struct thread_switches *out);

struct blocked_thread {
	/// -1 if it is blocked outside any, as in a page fault.
	long system_call;
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
	uint64_t stack_pointer;
	uint64_t instruction_pointer;
};

/// Returns false if the thread is not blocked. Needs the right to ptrace it.
bool proc_blocked_thread(pid_t tid, struct blocked_thread *out);

/// Reads a byte of each page from one address to another, in that order, until one cannot be read,
/// and of 64 pages at most.
/// Where a page of a stack was never touched, that maps the shared zero page, at no cost in memory.
void proc_touch_pages(pid_t tid, uint64_t first_runtime_addr, uint64_t last_runtime_addr);

/// Reads another process's memory, and returns how many bytes it got.
size_t proc_read_memory(pid_t tid, uint64_t runtime_addr, size_t size, void *out);
