#include "roster.h"

#include <elf.h>
#include <linux/membarrier.h>

#include "stubs.h"

/// The linker puts this at the library's address 0.
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

struct roster roster;

static uint64_t elf_vaddr_of(const void *object)
{
	return (uintptr_t)object - (uintptr_t)&__ehdr_start;
}

void roster_start(void)
{
	session->live.roster_elf_vaddr = elf_vaddr_of(&roster);
	session->live.stub_code_elf_vaddr = elf_vaddr_of(stub_code);
	session->live.stub_returns_elf_vaddr = elf_vaddr_of(stub_returns);
	roster.header.changing = true;
	roster.header.takes_barriers =
		KERNEL_CALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) == 0;
	atomic_signal_fence(memory_order_seq_cst);
	roster.header.cookie = session->cookie;
}

void roster_begin_change(void)
{
	roster.header.changing = true;
	while (session->live.writing && session_is_open())
		kernel_wait(&session->live.writing, true);
}

void roster_end_change(void)
{
	roster.header.changing = false;
}

void roster_announce_thunks(struct thunk_area area)
{
	if (area.runtime_addr)
		session->live
			.thunk_areas[session->live.thunk_area_count++ % REMEMBERED_THUNK_AREAS] =
			area;
}
