#include "engine.h"
#include "kernel.h"
#include "thread.h"

#include <errno.h>

enum lock_state {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_WANTED
};

static _Atomic uint32_t state;
static struct thread *_Atomic owner;
static _Atomic int32_t owner_tid;
static unsigned depth;

// A child of vfork() shares the lock with its parent, and either may be killed while holding it.
static bool take_from_dead_owner(void)
{
	int32_t tid = atomic_load(&owner_tid);
	return tid != 0 && KERNEL_CALL(SYS_tkill, tid, 0) == -ESRCH &&
	       atomic_compare_exchange_strong(&owner_tid, &tid, 0);
}

static void acquire(void)
{
	uint32_t expected = LOCK_FREE;
	if (atomic_compare_exchange_strong(&state, &expected, LOCK_HELD))
		return;
	const struct timespec patience = {.tv_sec = 1};
	while (atomic_exchange(&state, LOCK_WANTED) != LOCK_FREE) {
		long result =
			KERNEL_CALL(SYS_futex, &state, FUTEX_WAIT_PRIVATE, LOCK_WANTED, &patience);
		if (result == -ETIMEDOUT && take_from_dead_owner())
			return;
	}
}

void engine_lock(void)
{
	struct thread *thread = thread_current();
	if (atomic_load_explicit(&owner, memory_order_relaxed) != thread) {
		acquire();
		atomic_store_explicit(&owner, thread, memory_order_relaxed);
		atomic_store_explicit(&owner_tid, thread->tid, memory_order_relaxed);
		depth = 0;
	}
	depth++;
}

void engine_unlock(void)
{
	if (--depth > 0)
		return;
	atomic_store_explicit(&owner, NULL, memory_order_relaxed);
	atomic_store_explicit(&owner_tid, 0, memory_order_relaxed);
	if (atomic_exchange(&state, LOCK_FREE) == LOCK_WANTED)
		KERNEL_CALL(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
}
