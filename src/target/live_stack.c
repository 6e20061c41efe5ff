#include "target/live_stack.h"

#include <sys/param.h>

enum {
	FIRST_READ_BYTES = 16 * 1024,
	LARGEST_READ_BYTES = 128 * 1024
};

static bool fetch(struct stack_memory *memory, uint64_t runtime_addr)
{
	struct live_stack *stack = memory->context;
	uint8_t *bytes = buffer_reserve(stack->copy, LARGEST_READ_BYTES);
	stack->lowest_addr = MIN(stack->lowest_addr, runtime_addr);
	memory->start = runtime_addr;
	memory->bytes = bytes;
	memory->size = proc_read_memory(stack->tid, runtime_addr, stack->read_bytes, bytes);
	if (stack->read_bytes < LARGEST_READ_BYTES)
		stack->read_bytes *= 2;
	return memory->size >= sizeof(uint64_t);
}

struct stack_memory live_stack_memory(struct live_stack *stack, uint64_t stack_pointer)
{
	stack->read_bytes = FIRST_READ_BYTES;
	stack->lowest_addr = UINT64_MAX;
	struct stack_memory memory = {.fetch = fetch, .context = stack};
	fetch(&memory, stack_pointer);
	return memory;
}
