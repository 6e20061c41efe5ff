/// The runtime as hotseat injects it into a process that has not preloaded it: flat code with no
/// relocations, followed by zeroed memory.

#include "kernel.h"
#include "points.h"
#include "session.h"
#include "spare_stacks.h"

/// This very code. The linker script defines it.
extern char injected_image[] __attribute__((visibility("hidden")));

void injected_start(int32_t segment, uintptr_t points_start, uintptr_t points_end);

/// The stack that this runs on goes on to serve the thread for signals.
static void keep_stack(void)
{
	stack_t stack = {0};
	KERNEL_CALL(SYS_sigaltstack, NULL, &stack);
	if (!(stack.ss_flags & SS_DISABLE))
		return;
	stack.ss_sp = injected_image + CAUSAL_INJECTED_BYTES - CAUSAL_SIGNAL_STACK_BYTES;
	stack.ss_size = CAUSAL_SIGNAL_STACK_BYTES;
	stack.ss_flags = 0;
	KERNEL_CALL(SYS_mprotect, (char *)stack.ss_sp - PAGE_BYTES, PAGE_BYTES, PROT_NONE);
	KERNEL_CALL(SYS_sigaltstack, &stack, NULL);
}

void injected_start(int32_t segment, uintptr_t points_start, uintptr_t points_end)
{
	if (!session_join(segment))
		return;
	keep_stack();
	spare_stacks_start();
	points_connect(points_start, points_end);
}
