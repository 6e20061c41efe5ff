/// Changes the code of another process through /proc/PID/mem, which needs the right to ptrace it
/// but neither stops it nor changes its mappings.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "wire/patch_plan.h"

/// Returns a descriptor, or -1 with errno set. After an exec it reads and writes nothing.
int live_code_open(pid_t pid);
bool live_code_read(int memory, uint64_t runtime_addr, void *out, size_t size);
bool live_code_write(int memory, uint64_t runtime_addr, const void *bytes, size_t size);

/// A function's first five bytes in one process.
struct live_entry {
	uint64_t runtime_addr;
	uint8_t original[PATCH_BYTES];
	uint8_t jump[PATCH_BYTES];
	/// The original bytes are one NOP.
	bool is_nop;
};

enum live_state {
	LIVE_UNPATCHED,
	LIVE_PATCHED,
	/// Someone else has changed it, or it cannot be read.
	LIVE_UNKNOWN,
};

enum live_state live_entry_state(int memory, const struct live_entry *entry);

/// Patches a NOP in or out while threads run it. The code is whole after every byte that is
/// written, so it does not matter if hotseat dies half way. To be patched in, the process must be
/// registered for MEMBARRIER_CMD_GLOBAL_EXPEDITED.
bool live_entry_toggle(int memory, const struct live_entry *entry, bool is_wanted);
/// Patches any entry in or out. All threads must be stopped, and none may go on within it.
bool live_entry_replace(int memory, const struct live_entry *entry, bool is_wanted);
