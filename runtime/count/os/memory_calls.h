/// The system calls that change the program's address space. They take and return what the kernel's
/// do, keep the table of mappings up to date, and choose addresses as layout.h says.
#pragma once

#include <stdint.h>

long memory_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		uint64_t offset);
long memory_unmap(uint64_t address, uint64_t size);
/// A `key` of -1 makes this plain mprotect().
long memory_protect(uint64_t address, uint64_t size, int protection, int key);
long memory_remap(uint64_t address, uint64_t size, uint64_t new_size, int flags,
		  uint64_t new_address);
long memory_advise(uint64_t address, uint64_t size, int advice);
long memory_attach(int segment, uint64_t address, int flags);
long memory_detach(uint64_t address);

/// The kernel's break belongs to the engine's heap, so the program's is made of mappings.
void memory_set_first_break(uint64_t address);
long memory_break(uint64_t address);
