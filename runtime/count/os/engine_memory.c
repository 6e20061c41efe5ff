#include "engine.h"
#include "layout.h"

static void *map_next(size_t size_bytes, int protection)
{
	static _Atomic uint64_t next = LAYOUT_ENGINE_MEMORY;
	uint64_t hint = atomic_fetch_add(&next, page_ceiling(size_bytes));
	void *memory = kernel_address(KERNEL_CALL(SYS_mmap, hint, size_bytes, protection,
						  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
	if (!memory)
		engine_refuse("cannot map %zu KiB for counting: raise the limits on address space "
			      "(ulimit -v, ulimit -d) or on mappings (vm.max_map_count)",
			      size_bytes / 1024);
	// Core files are for the program.
	KERNEL_CALL(SYS_madvise, memory, size_bytes, MADV_DONTDUMP);
	return memory;
}

void *engine_reserve(size_t size_bytes)
{
	return map_next(size_bytes, PROT_NONE);
}

void *engine_map(size_t size_bytes)
{
	return map_next(size_bytes, PROT_READ | PROT_WRITE);
}
