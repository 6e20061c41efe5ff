#include "thread_life.h"

#include <sys/param.h>

#include "kernel.h"
#include "session.h"
#include "tick.h"

enum {
	NAP_NS = 20 * 1000,
	PATIENCE_NS = 2 * 1000 * 1000,
	MOST_MISSES = 12,
};

/// No welcome comes if hotseat is gone or has left the process out, or in another namespace of
/// ids. So each wait in vain halves the share of the threads that wait.
static _Atomic unsigned misses;
static _Atomic unsigned starts;

/// NULL unless the thread has been welcomed.
static struct causal_thread *find_thread(uint32_t tid)
{
	uint64_t welcome = session->welcomes[tid % CAUSAL_WELCOME_SLOTS];
	uint64_t index = welcome >> CAUSAL_WELCOME_SHIFT;
	return (uint32_t)welcome == tid && index < CAUSAL_MAX_THREADS ? &session->threads[index]
								      : NULL;
}

void thread_life_begin(void)
{
	if (session->served_ns == 0 || starts++ % (1U << MIN(misses, MOST_MISSES)) != 0)
		return;
	uint32_t tid = (uint32_t)KERNEL_CALL(SYS_gettid);
	uint64_t deadline_ns = kernel_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	while (!find_thread(tid)) {
		if (kernel_clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
			misses++;
			return;
		}
		// On waking, it also leaves a CPU that it was put on because hotseat held the
		// other.
		const struct timespec nap = {.tv_nsec = NAP_NS};
		KERNEL_CALL(SYS_nanosleep, &nap, NULL);
	}
	misses = 0;
}

void thread_life_end(void)
{
	struct causal_thread *thread = find_thread((uint32_t)KERNEL_CALL(SYS_gettid));
	if (thread && session->served_ns != 0)
		tick_settle_up(thread);
}
