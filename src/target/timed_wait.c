// The timeout is an int, so the kernel ignores the upper half of its register. That half gets the
// time of the stop. The C library sets the register anew for each call and never reads it
// afterwards, so a stamp that is still there at the next stop is of the same call.

#include "target/timed_wait.h"

#include <errno.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "base/clock.h"
#include "profile/module_path.h"

enum {
	STAMP_SHIFT = 32,
	/// If the stamp wraps round, too little is taken off.
	STAMP_MASK = (1 << 24) - 1,
	TAG_SHIFT = 56,
	/// No address and no small number starts with this.
	TAG = 0xa5,
};

bool timed_wait_is_call(long system_call)
{
	return system_call == SYS_epoll_wait || system_call == SYS_epoll_pwait;
}

void timed_wait_shorten(const struct stopped_thread *thread, const struct memory_map *map)
{
	const uint64_t *registers = thread->registers.values;
	uint64_t argument = registers[UNWIND_R8 + 2];
	int32_t left_ms = (int32_t)argument;
	const struct memory_region *caller = memory_map_find(map, registers[UNWIND_RIP]);
	if (!timed_wait_is_call(thread->system_call) || (long)registers[UNWIND_RAX] != -EINTR ||
	    left_ms <= 0 || left_ms == INT32_MAX || !caller ||
	    !module_path_is_c_library(caller->path))
		return;

	uint64_t now_ms = clock_now_ns() / NS_PER_MS & STAMP_MASK;
	int32_t passed_ms = (int32_t)((now_ms - (argument >> STAMP_SHIFT)) & STAMP_MASK);
	// One more makes up for the rounding of the first stamp.
	left_ms = argument >> TAG_SHIFT == TAG ? MAX(left_ms - passed_ms, 0) : left_ms + 1;
	argument = (uint64_t)TAG << TAG_SHIFT | now_ms << STAMP_SHIFT | (uint32_t)left_ms;
	ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user, regs.r10), argument);
}
