#include "spare_stacks.h"

#include "kernel.h"
#include "signal_stack.h"
#include "wire/causal.h"

/// By thread. An index is only used again when its thread has ended, and its stack then is too.
static void **stacks;

void spare_stacks_start(void)
{
	const size_t size_bytes = CAUSAL_MAX_THREADS * sizeof(*stacks);
	void **table = kernel_map(0, size_bytes);
	// The thread that forks keeps its stack, but gets another index.
	if (table && KERNEL_CALL(SYS_madvise, table, size_bytes, MADV_WIPEONFORK) == 0)
		stacks = table;
}

void spare_stacks_lend(uint32_t thread, ucontext_t *context)
{
	if (!stacks || context->uc_stack.ss_size != 0)
		return;
	if (!stacks[thread])
		stacks[thread] = signal_stack_map();
	// The return from the handler installs it.
	if (stacks[thread])
		context->uc_stack =
			(stack_t){.ss_sp = stacks[thread], .ss_size = CAUSAL_SIGNAL_STACK_BYTES};
}
