/// The processes and threads that are being sampled, and their code.
#pragma once

#include "sample/brief_waits.h"
#include "sample/modules.h"
#include "sample/observer.h"
#include "target/memory_map.h"

struct process {
	pid_t pid;
	char program[TASK_NAME_BYTES];
	struct address_space space;
	/// The module of its generated code, or NO_INDEX.
	uint32_t generated;
	uint32_t thread_count;
	/// A hash of /proc/PID/maps as it was last read.
	uint64_t maps_hash;
};

/// What the poller knows of a thread.
struct poll_state {
	struct thread_activity activity;
	/// The CPU time that samples already stand for.
	uint64_t sampled_cpu_ns;
	bool has_had_siblings;
	/// When it was last looked at, or if it never was, when it was added.
	uint64_t looked_ns;

	/// It was blocked, on this stack, when it had had `blocked_runs` turns on a CPU.
	bool is_blocked;
	uint64_t blocked_runs;
	struct blocked_thread blocked_call;
	bool was_stopped;
	code_location_list blocked_frames;
	enum unwind_end blocked_end;
	/// Time off the CPU that waits for a stop to tell its stack.
	uint64_t owed_ns;
	uint64_t owed_samples;
	struct brief_waits brief_waits;
};

/// Why a thread has been asked to stop.
enum {
	STOP_FOR_CPU_TIME = 1 << 0,
	STOP_FOR_DEEP_STACK = 1 << 1,
	STOP_FOR_BLOCKED_STACK = 1 << 2,
	STOP_FOR_PAUSE = 1 << 3,
};

struct task {
	struct sampled_thread thread;
	struct process *process;
	unsigned stop_reasons;
	uint64_t stop_request_ns;
	struct poll_state poll;
	address_list trail;
	bool stack_is_prepared;
	/// NULL until the kernel's copy of its stack has fallen short.
	struct deep_state *deep;
};

/// Set the first four members, and zero the rest.
struct task_table {
	/// Called just before a task is freed.
	void (*on_end)(void *context, struct task *task);
	/// Called when a process has forked. May be NULL.
	void (*on_fork)(void *context, const struct process *parent, const struct process *child);
	void *context;
	/// May be NULL.
	const struct thread_observer *observer;

	/// The time of the record that is being taken, or 0 if there is none.
	uint64_t record_ns;
	struct module_set modules;
	/// In no order.
	VEC(struct task *) tasks;
	VEC(struct process *) processes;
	/// From ids to indices. An entry that does not lead to its id is out of date.
	struct index_map by_tid;
	struct index_map by_pid;
	uint32_t serial_count;
	/// All that there have been.
	uint32_t added_count;
	bool has_had_several_processes;
	/// Has as keys the processes that the last scan found to be no descendants.
	struct index_map strangers;
};

/// These return NULL for an id that is not being sampled.
struct task *tasks_find(const struct task_table *table, pid_t tid);
struct process *tasks_find_process(const struct task_table *table, pid_t pid);
/// Finds the thread, or adds it with what /proc says.
struct task *tasks_get(struct task_table *table, pid_t pid, pid_t tid);

void tasks_note_fork(struct task_table *table, pid_t parent_tid, pid_t pid, pid_t tid);
/// The process has lost its code and its other threads.
void tasks_note_exec(struct task_table *table, pid_t pid, const char *name);
/// The same where there is no news of exec, for the process's main thread, which stays.
void tasks_note_program(struct task_table *table, struct task *task, const char *name);
void tasks_note_name(struct task *task, const char *name);
void tasks_note_mapping(struct task_table *table, struct process *process,
			const struct mapping_news *news);
/// The last of `tasks` takes its place.
void tasks_remove(struct task_table *table, struct task *task);

/// Replaces what is known of the thread's process's code with what /proc says now.
void tasks_read_maps(struct task_table *table, const struct task *task);
/// For when news may have been missed: drops the threads that have ended, and reads all maps.
void tasks_reread(struct task_table *table);
void tasks_reread_maps(struct task_table *table);
/// Adds the threads of a process that are alive, and appends the ids of the new ones to `added`.
void tasks_scan_threads(struct task_table *table, pid_t pid, pid_list *added);
/// The same for every known process and all their descendants.
void tasks_scan_family(struct task_table *table, pid_list *added);

/// Ends all tasks.
void tasks_clear(struct task_table *table);
void tasks_release(struct task_table *table);
