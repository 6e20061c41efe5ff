/// The memory that `hotseat trace` shares with every process that it traces.
///
/// It is System V shared memory, marked for removal from the start. That needs no descriptor, so
/// a program may close them all; it is exempt from the limit on file sizes; and it disappears with
/// its last user, however that ends. Words that are waited on are futexes.
#pragma once

#include <linux/limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/counters.h"
#include "wire/live_patching.h"
#include "wire/module_notes.h"
#include "wire/region_directory.h"
#include "wire/trace_event.h"

/// Holds "SEGMENT:COOKIE", both in decimal.
#define SESSION_VARIABLE "HOTSEAT_TRACE_SESSION"
/// By this time after an event, a collector that gets to run has written it to the file.
#define SESSION_FILE_LAG_NS UINT64_C(400000000)

enum {
	/// Changes with any layout in this folder. Both sides are always built together.
	SESSION_VERSION = 1,
	CACHE_LINE_BYTES = 64,
	/// The events of this many rings make up one segment.
	RINGS_PER_BLOCK = 16,
	MAX_RING_BLOCKS = 512,
	MAX_RINGS = RINGS_PER_BLOCK * MAX_RING_BLOCKS,
	MAX_REQUESTS = 32,
	MAX_PENDING_EXECS = 256,
	THREAD_NAME_BYTES = 16,
	PROGRAM_NAME_BYTES = 64,
	NO_SEGMENT = -1,
};

enum ring_state {
	RING_FREE,
	/// A thread is filling in its details.
	RING_CLAIMED,
	RING_LIVE,
	/// The process has become another program. The collector frees the ring once it is drained.
	RING_RETIRED,
};

/// One thread's queue of events. `head` and `tail` count events and only grow.
struct ring {
	// Written by the thread.
	_Alignas(CACHE_LINE_BYTES) _Atomic uint64_t head;
	/// The last event was dropped.
	_Atomic bool dropping;

	// Written by the collector.
	_Alignas(CACHE_LINE_BYTES) _Atomic uint64_t tail;
	/// Futex: the thread sets it to wait for room, and the collector clears it.
	_Atomic uint32_t waiting;

	_Alignas(CACHE_LINE_BYTES) _Atomic uint32_t state;
	uint32_t pid;
	uint32_t tid;
	/// The thread came from fork(), in the middle of calls that belong to the parent.
	uint8_t forked;
	/// The ids are from another PID namespace, and mean nothing to the collector.
	uint8_t foreign;
	/// When the process last began to exit or exec, or 0.
	_Atomic uint64_t end_ticks;
	char name[THREAD_NAME_BYTES];
	char program[PROGRAM_NAME_BYTES];
};

enum request_state {
	REQUEST_FREE,
	REQUEST_CLAIMED,
	REQUEST_ASKED,
	REQUEST_ANSWERED,
};

struct plan_answer {
	/// The segment that holds the plan, or NO_SEGMENT.
	int32_t segment;
	/// hotseat's number for the file.
	uint32_t module;
	/// The process is one that hotseat waits for.
	uint32_t enrols;
	/// The room for the plan's thunks and for any that hotseat adds later, or 0. It must lie
	/// within 32 bits of every address of the file from `reach_start` to `reach_end`.
	uint32_t thunk_bytes;
	uint64_t reach_start;
	uint64_t reach_end;
	struct module_notes notes;
};

/// A process asks how to patch a module that it has loaded.
struct plan_request {
	/// Futex.
	_Atomic uint32_t state;
	struct plan_answer answer;
	/// Who asks, or 0 from another PID namespace.
	int32_t pid;
	/// These three make sure that hotseat finds at `path` the file that the process loaded.
	uint64_t device;
	uint64_t inode;
	uint64_t dynamic_elf_vaddr;
	char path[PATH_MAX];
};

struct trace_session {
	uint32_t version;
	/// Random. Tells this session from a later one that was given the same segment id.
	uint64_t cookie;
	/// A robust mutex that the collector holds while it collects. The runtime only looks at its
	/// owner, which the kernel clears if the collector dies.
	pthread_mutex_t collector;

	/// Ticks are those of rdtsc; otherwise nanoseconds of CLOCK_MONOTONIC.
	uint32_t ticks_are_tsc;
	/// A power of two.
	uint32_t ring_events;
	/// How long a thread waits for the collector before it drops events.
	uint64_t max_wait_ns;
	/// The inode of the collector's PID namespace.
	uint64_t pid_namespace;

	/// Futex: anyone who has work for the collector adds one.
	_Atomic uint32_t doorbell;
	/// Futex: the collector adds one when it has made rings free.
	_Atomic uint32_t ring_supply;
	/// How many of `rings` have their events' segment.
	_Atomic uint32_t ring_count;
	/// No more rings can be made, so there is no point in waiting for one.
	_Atomic bool rings_exhausted;
	/// The last id given to a process.
	_Atomic uint32_t process_count;

	_Atomic uint64_t setup_ticks;
	_Atomic uint64_t stall_ticks;
	_Atomic uint64_t lost_events;
	/// Modules that the runtime could not ask about, or whose plan it could not read.
	_Atomic uint32_t missed_modules;

	/// Processes that called exec and have not been heard from since; 0 marks a free place.
	_Atomic uint32_t pending_execs[MAX_PENDING_EXECS];
	/// Every process that traces a function attaches the first block at once. That block's
	/// count of users tells the collector when the last of them has gone.
	int32_t block_segments[MAX_RING_BLOCKS];
	struct plan_request requests[MAX_REQUESTS];
	struct ring rings[MAX_RINGS];
	struct counter_plan counters;
	struct region_directory regions;
	struct live_patching live;
	/// By site: calls that were made but left no events.
	_Atomic uint64_t untimed_calls[WIRE_MAX_SITES];
};
