/// The test program's own file, for tests of code that is written into it in assembly.
#pragma once

#include <link.h>

#include "support.h"
#include "symbols/elf_file.h"

static inline uint64_t own_vaddr(const void *label)
{
	return (uintptr_t)label - _r_debug.r_map->l_addr;
}

/// A group's set-up and tear-down, which make the file each test's state.
static inline int own_file_open(void **state)
{
	assert_ok(elf_file_open("/proc/self/exe", (struct elf_file **)state));
	return 0;
}

static inline int own_file_close(void **state)
{
	elf_file_close(*state);
	return 0;
}
