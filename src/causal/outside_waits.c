#include "causal/outside_waits.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/clock.h"

#define LISTING_PERIOD_NS (250 * NS_PER_MS)

enum {
	/// The time between looks is at least so many times what one takes.
	PAUSE_IN_LOOKS = 35,
	FUTEX_OPERATION_ARGUMENT = 1,
	FUTEX_TIMEOUT_ARGUMENT = 3,
};

static bool may_wait_for_outside(const struct blocked_thread *thread)
{
	uint64_t operation = thread->arguments[FUTEX_OPERATION_ARGUMENT] & FUTEX_CMD_MASK;
	switch (thread->system_call) {
	case SYS_futex:
		// With a time limit, it is how Python, Java and others sleep.
		return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
		       thread->arguments[FUTEX_TIMEOUT_ARGUMENT] != 0;
	case SYS_wait4:
	case SYS_waitid:
		return false;
	default:
		return true;
	}
}

static void list_threads(struct outside_waits *waits, struct engine *engine)
{
	AUTO(vec_release) pid_list processes = {0};
	engine_list_processes(engine, &processes);
	waits->threads.count = 0;
	VEC_FOREACH(pid, &processes)
		proc_list_threads(*pid, &waits->threads);
}

bool outside_waits_look(struct outside_waits *waits, struct engine *engine,
			waiting_thread_list *out)
{
	uint64_t now_ns = clock_now_ns();
	if (now_ns < waits->next_look_ns)
		return false;
	if (now_ns >= waits->next_listing_ns) {
		list_threads(waits, engine);
		waits->next_listing_ns = now_ns + LISTING_PERIOD_NS;
	}
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	VEC_FOREACH(tid, &waits->threads) {
		struct blocked_thread thread;
		if (proc_blocked_thread(*tid, &thread) && may_wait_for_outside(&thread))
			VEC_PUSH(out, (struct waiting_thread){*tid, (uint32_t)thread.system_call});
	}
	waits->next_look_ns =
		now_ns + PAUSE_IN_LOOKS * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	return true;
}

void outside_waits_release(struct outside_waits *waits)
{
	vec_release(&waits->threads);
}
