#include "memory_limits.h"

#include "engine.h"
#include "layout.h"
#include "mappings.h"

#include <errno.h>
#include <unistd.h>

static struct rlimit limit;
static int lock_flags;

void address_limit_expose(bool exposed)
{
	struct rlimit real = {0};
	KERNEL_CALL(SYS_getrlimit, RLIMIT_AS, &real);
	real.rlim_cur = exposed ? limit.rlim_cur : real.rlim_max;
	KERNEL_CALL(SYS_setrlimit, RLIMIT_AS, &real);
}

void address_limit_init(const struct rlimit *inherited)
{
	if (inherited)
		limit = *inherited;
	else
		KERNEL_CALL(SYS_getrlimit, RLIMIT_AS, &limit);
	address_limit_expose(false);
}

struct rlimit address_limit(void)
{
	return limit;
}

/// The table has all the room that the stack may grow into.
static bool is_stack(const struct mapping *mapping)
{
	return mapping->start > LAYOUT_MAPPINGS_TOP && mapping->end <= LAYOUT_STACK_TOP;
}

bool address_limit_allows(uint64_t size_bytes)
{
	if (limit.rlim_cur == RLIM_INFINITY)
		return true;
	uint64_t used = 0;
	const struct mapping *mapping;
	for (size_t i = 0; (mapping = mappings_at(i)); i++)
		used += is_stack(mapping) ? 0 : mapping->end - mapping->start;
	return used <= limit.rlim_cur && size_bytes <= limit.rlim_cur - used;
}

long syscall_address_limit(uint64_t new_address, uint64_t old_address)
{
	struct rlimit old = limit, wanted;
	if (new_address) {
		if (!guest_read(&wanted, new_address, sizeof(wanted)))
			return -EFAULT;
		if (wanted.rlim_cur > wanted.rlim_max)
			return -EINVAL;
		if (wanted.rlim_max > old.rlim_max && geteuid() != 0)
			return -EPERM;
		limit = wanted;
	}
	return !old_address || guest_write(old_address, &old, sizeof(old)) ? 0 : -EFAULT;
}

static long lock_range(uint64_t address, uint64_t size_bytes, int flags)
{
	// Locking fails for pages that cannot be touched, which mlockall() just leaves out.
	long result = KERNEL_CALL(SYS_mlock2, address, size_bytes, MLOCK_ONFAULT);
	if (result == 0 && !(flags & MCL_ONFAULT))
		KERNEL_CALL(SYS_mlock, address, size_bytes);
	return result;
}

/// Of the stack, only the pages that exist can be locked.
static uint64_t lockable_start(const struct mapping *mapping)
{
	if (!is_stack(mapping))
		return mapping->start;
	uint64_t start = mapping->end;
	while (start > mapping->start &&
	       KERNEL_CALL(SYS_msync, start - PAGE_BYTES, PAGE_BYTES, MS_ASYNC) == 0)
		start -= PAGE_BYTES;
	return start;
}

long syscall_mlockall(int flags)
{
	if (!(flags & (MCL_CURRENT | MCL_FUTURE)) ||
	    (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
		return -EINVAL;
	engine_lock();
	long result = 0;
	const struct mapping *mapping;
	for (size_t i = 0; (flags & MCL_CURRENT) && result == 0 && (mapping = mappings_at(i));
	     i++) {
		uint64_t start = lockable_start(mapping);
		result = lock_range(start, mapping->end - start, flags);
	}
	if (result == 0)
		lock_flags = flags;
	else
		syscall_munlockall();
	engine_unlock();
	return result;
}

void memory_forget_locks(void)
{
	lock_flags = 0;
}

long syscall_munlockall(void)
{
	memory_forget_locks();
	return KERNEL_CALL(SYS_munlockall);
}

bool memory_lock_new(uint64_t address, uint64_t size_bytes)
{
	return !(lock_flags & MCL_FUTURE) || lock_range(address, size_bytes, lock_flags) == 0;
}
