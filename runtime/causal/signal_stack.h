/// Memory for a thread's stack for signals. The program's handlers with SA_ONSTACK come to run on
/// it too, so it is as large as a thread's own, and ends in a page that cannot be touched.
#pragma once

#include "kernel.h"
#include "wire/causal.h"

/// Returns NULL on failure.
static inline void *signal_stack_map(void)
{
	char *memory = kernel_address(KERNEL_CALL(
		SYS_mmap, 0, PAGE_BYTES + CAUSAL_SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
	if (!memory)
		return NULL;
	KERNEL_CALL(SYS_mprotect, memory, PAGE_BYTES, PROT_NONE);
	return memory + PAGE_BYTES;
}

static inline void signal_stack_unmap(void *stack)
{
	KERNEL_CALL(SYS_munmap, (char *)stack - PAGE_BYTES, PAGE_BYTES + CAUSAL_SIGNAL_STACK_BYTES);
}
