/// More of what /proc says about a process, for those who are about to change it.
#pragma once

#include "target/proc.h"

/// True if a thread is under seccomp in a way that hotseat is not. Nobody without privilege can
/// read a filter, so any system call may be fatal to it.
bool proc_has_own_filter(pid_t tid);
/// True if the processor checks the thread's return addresses.
bool proc_has_shadow_stack(pid_t tid);
/// True if the thread would run a handler for some signal that is sent to its process.
bool proc_handles_signals(pid_t tid);
/// True if a signal waits for any thread of the process, and this thread would take it.
bool proc_would_take_shared_signal(pid_t tid);
/// True if the thread leaves SIGCHLD to its default, and does not block it.
bool proc_disregards_children(pid_t tid);
/// False if the thread is known to have none.
bool proc_may_have_children(pid_t tid);
/// True if a child still runs in its parent's memory, as after vfork().
bool proc_shares_memory(pid_t child, pid_t parent);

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

/// Whether a mapped file is the C library or its dynamic loader, going by the name.
bool path_is_c_library(const char *path);

/// Any line of /proc/PID/maps.
struct memory_region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t inode;
	bool is_executable;
	const char *path;
};

/// A zeroed map is empty.
struct memory_map {
	/// In rising order.
	VEC(struct memory_region) regions;
	struct buffer text;
};

/// Replaces the contents. Returns false if the process has gone.
bool memory_map_read(pid_t tid, struct memory_map *map);
/// Returns NULL if nothing is mapped there.
const struct memory_region *memory_map_find(const struct memory_map *map, uint64_t runtime_addr);
void memory_map_release(struct memory_map *map);
