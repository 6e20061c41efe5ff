#include "translate/cache.h"

#include "engine.h"
#include "kernel.h"

enum {
	MIB = 1 << 20,
	HUGE_PAGE_BYTES = 2 * MIB,
	// Together these stay within the reach of a 32-bit displacement.
	CODE_BYTES = 768 * MIB,
	THUNK_BYTES = 128 * MIB,
	DATA_BYTES = 1024 * MIB,
	CACHE_BYTES = CODE_BYTES + THUNK_BYTES + DATA_BYTES,
	/// More than one block takes, with the simulators' code.
	ROOM_BYTES = MIB,
};

struct code cache_code;
struct code cache_thunks;
static uint8_t *start;
static uint8_t *next_data;

void cache_init(void)
{
	uintptr_t mapped = (uintptr_t)engine_map(CACHE_BYTES + HUGE_PAGE_BYTES);
	start = (uint8_t *)((mapped + HUGE_PAGE_BYTES - 1) & -(uintptr_t)HUGE_PAGE_BYTES);
	if (KERNEL_CALL(SYS_mprotect, start, CODE_BYTES + THUNK_BYTES,
			PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		engine_refuse("this system forbids memory that is both writable and executable");
	KERNEL_CALL(SYS_madvise, start, CACHE_BYTES, MADV_HUGEPAGE);
	cache_code.next = start;
	cache_thunks.next = start + CODE_BYTES;
	next_data = start + CODE_BYTES + THUNK_BYTES;
}

uint8_t *cache_start(void)
{
	return start;
}

static _Noreturn void refuse_as_full(void)
{
	engine_refuse("the code cache is full: the program has run or rewritten too much code");
}

void cache_check_room(void)
{
	if (cache_code.next + ROOM_BYTES > start + CODE_BYTES ||
	    cache_thunks.next + ROOM_BYTES > start + CODE_BYTES + THUNK_BYTES)
		refuse_as_full();
}

void *cache_allocate(size_t size_bytes)
{
	void *data = next_data;
	next_data += (size_bytes + sizeof(void *) - 1) & -sizeof(void *);
	if (next_data > start + CACHE_BYTES)
		refuse_as_full();
	return data;
}

uint32_t cache_data_offset(const void *data)
{
	return (uint32_t)((const uint8_t *)data - start);
}

void *cache_data_at(uint32_t offset)
{
	return start + offset;
}
