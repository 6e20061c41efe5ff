/// What hotseat needs in order to sample and to patch a traced process while it runs.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "wire/trace_event.h"

enum {
	MAX_ROSTER_MODULES = 8192,
	MAX_RETURN_STUBS = 65536,
	RETURN_STUB_BYTES = 16,
	REMEMBERED_THUNK_AREAS = 4096,
	/// On a busy machine hotseat is slow to answer an alarm. A function runs on for so long.
	GRACE_CALLS = 1024,
	/// Among the return addresses of stubs: processes differ in what the stub stands for.
	STUB_RETURN_DIFFERS = 1,
};

struct thunk_area {
	/// 0 if none is mapped.
	uint64_t runtime_addr;
	uint64_t size_bytes;
};

/// A module that a process has loaded.
struct roster_entry {
	/// The dynamic section's address, which is unique among the modules loaded at one time.
	uint64_t dynamic_runtime_addr;
	uint64_t load_bias;
	struct thunk_area thunks;
	/// hotseat's number for the file.
	uint32_t module;
	/// Written by hotseat: how many changes to the module's plan this copy of it has had.
	uint32_t revision;
};

struct roster_header {
	/// The session's.
	uint64_t cookie;
	/// Written by hotseat, to find out which processes share their memory.
	uint64_t probe;
	uint32_t count;
	/// The loader is mapping or unmapping something.
	_Atomic uint8_t changing;
	/// The process is registered for MEMBARRIER_CMD_GLOBAL_EXPEDITED.
	uint8_t takes_barriers;
	/// It has called swapcontext(), so it may have stacks that belong to no thread.
	_Atomic uint8_t switches_stacks;
};

/// Each process keeps this in its own memory, so a forked child inherits it along with the patches,
/// and exec clears both.
struct roster {
	struct roster_header header;
	struct roster_entry entries[MAX_ROSTER_MODULES];
};

/// The entry hook looks at this first.
struct site_gate {
	/// Calls go straight on, unrecorded.
	_Atomic uint32_t closed;
	/// Counts down to 0. The call that leaves GRACE_CALLS rings the doorbell, and the last
	/// waits for a review. At 0 nothing is written, so threads share the cache line in peace.
	_Atomic uint32_t calls_to_alarm;
};

/// The part of the session.
struct live_patching {
	/// Where these are in the runtime library. Every process writes them when it joins.
	_Atomic uint64_t roster_elf_vaddr;
	_Atomic uint64_t stub_code_elf_vaddr;
	_Atomic uint64_t stub_returns_elf_vaddr;

	/// Futex: hotseat is writing to a process. It does not begin while that process's roster is
	/// changing, and no roster begins to change meanwhile.
	_Atomic uint32_t writing;

	/// Futex: a thread sets it to wait for hotseat to review the gates, and hotseat clears it.
	_Atomic uint32_t awaits_review;

	/// The areas that were mapped last, by any process. Samples in them are hotseat's own time.
	_Atomic uint32_t thunk_area_count;
	struct thunk_area thunk_areas[REMEMBERED_THUNK_AREAS];
	/// By stub: the address that it returns to. A sample may be unwound after its process
	/// ended.
	_Atomic uint64_t stub_returns[MAX_RETURN_STUBS];
	struct site_gate gates[WIRE_MAX_SITES];
};
