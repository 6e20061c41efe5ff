/// Where things lie in the address space. The engine chooses the program's addresses itself, so
/// they are the same in every run even where the kernel's randomisation cannot be turned off.
/// All lie in the ranges that the sanitizers leave to applications.
#pragma once

#include "kernel.h"

/// Where the kernel puts a position-independent executable when it does not randomise.
#define LAYOUT_EXECUTABLE UINT64_C(0x555555554000)
/// The program's mappings go downwards from here.
#define LAYOUT_MAPPINGS_TOP UINT64_C(0x7ee000000000)
#define LAYOUT_STACK_TOP UINT64_C(0x7ee7fffff000)
/// The engine's own mappings go upwards from here. Its executable and heap lie just below.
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
