/// Where a Go program keeps its goroutines. Stripped programs have no symbols and the layouts
/// change between releases, so this is read from the code of the runtime's own functions.
#pragma once

#include "symbols/elf_file.h"

/// The start of the runtime's `g`, which no release has changed.
struct goroutine_head {
	uint64_t stack_low;
	uint64_t stack_high;
	uint64_t stack_guards[2];
	uint64_t panic;
	uint64_t defer;
	/// 0 unless it is on a thread.
	uint64_t thread;
	/// Where it will go on.
	uint64_t stack_pointer;
	uint64_t instruction_pointer;
};

enum {
	GOROUTINE_MOST_STATUS_OFFSET = 252
};

struct go_runtime {
	/// Of `allgs`: a pointer to the goroutines' pointers, then their number.
	uint64_t list_vaddr;
	/// Of `atomicstatus` in a `g`.
	uint32_t status_offset;
};

/// Returns false if the file has no Go code, or a runtime that is not understood.
bool go_runtime_find(const struct elf_file *file, struct go_runtime *out);
/// True if a goroutine with this status waits for a timer, a channel, a lock or the network.
bool goroutine_is_parked(uint32_t status);
