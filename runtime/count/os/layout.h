/// Where things lie in the address space. The engine chooses the program's addresses itself, so
/// they are the same in every run even where the kernel's randomisation cannot be turned off.
/// All lie in the ranges that the sanitizers leave to applications.
///
/// Misses depend on the low bits of addresses, and so do the branches of some allocators. The
/// loader, the heap and the mappings have the low bits that Valgrind 3.19 gives them, so that
/// figures can be compared with Callgrind's. To a native run, any are as likely as any others.
#pragma once

#include "kernel.h"

/// Where the kernel puts a position-independent executable when it does not randomise.
#define LAYOUT_EXECUTABLE UINT64_C(0x555555554000)
/// Addresses are the same as Valgrind's modulo this.
#define LAYOUT_PERIOD_BYTES (UINT64_C(1) << 24)
/// The dynamic loader lies here, and the program's mappings go upwards from above it.
#define LAYOUT_LOADER UINT64_C(0x7e9000000000)
/// What Valgrind has between the loader and the mappings: the heap, and a library of its own.
#define LAYOUT_LOADER_GAP_BYTES UINT64_C(0x805000)
#define LAYOUT_MAPPINGS_TOP UINT64_C(0x7ee000000000)
#define LAYOUT_STACK_TOP UINT64_C(0x7ee7fffff000)
/// Where the engine's executable is linked, with its heap above it.
#define LAYOUT_ENGINE UINT64_C(0x7ef000000000)
/// The engine's own mappings go upwards from here.
#define LAYOUT_ENGINE_MEMORY UINT64_C(0x7ef100000000)
#define LAYOUT_USER_END UINT64_C(0x7ffffffff000)

static inline uint64_t page_floor(uint64_t address)
{
	return address & ~(uint64_t)(PAGE_BYTES - 1);
}

static inline uint64_t page_ceiling(uint64_t address)
{
	return page_floor(address + PAGE_BYTES - 1);
}
