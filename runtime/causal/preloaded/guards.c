#include "guards.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "exported.h"
#include "kernel.h"
#include "session.h"

/// A hotseat that has been silent for so long is taken to be dead.
#define PATIENCE_NS (2 * NS_PER_S)
#define PAUSE_NS (NS_PER_S / 2000)
#define LEAST_PAUSES 200

/// The process that withdrew. Its children by fork are out too, but a child by vfork shares this
/// variable with a parent that is not.
static _Atomic long withdrawn_pid;

/// Returns false if hotseat has gone. After a stop of the whole job, it only seems to have.
static bool pause_for_hotseat(unsigned *pause_count)
{
	const struct timespec pause = {.tv_nsec = PAUSE_NS};
	KERNEL_CALL(SYS_nanosleep, &pause);
	uint64_t served_ns = session->served_ns;
	return served_ns != 0 &&
	       (++*pause_count < LEAST_PAUSES || kernel_now_ns() < served_ns + PATIENCE_NS);
}

static void ask_hotseat(uint64_t pid, enum causal_hazard hazard)
{
	uint64_t request = (uint64_t)hazard << CAUSAL_HAZARD_SHIFT | pid;
	_Atomic uint64_t *slot = &session->withdrawals[pid % CAUSAL_WITHDRAWAL_SLOTS];
	unsigned pause_count = 0;
	for (uint64_t found = 0; !atomic_compare_exchange_strong(slot, &found, request); found = 0)
		if (!pause_for_hotseat(&pause_count))
			return;
	while (*slot == request && pause_for_hotseat(&pause_count)) {
	}
}

/// Ticks wait only if the thread has blocked them by a raw system call.
static void drop_waiting_ticks(void)
{
	const uint64_t set = UINT64_C(1) << (CAUSAL_SIGNAL - 1);
	const struct timespec at_once = {0};
	while (KERNEL_CALL(SYS_rt_sigtimedwait, &set, NULL, &at_once, sizeof(set)) > 0) {
	}
}

/// Under a filter of the process's own, even asking for its id may be fatal.
static _Atomic bool is_confined;

void guards_withdraw(enum causal_hazard hazard)
{
	if (!session || is_confined)
		return;
	long pid = KERNEL_CALL(SYS_getpid);
	if (withdrawn_pid != pid) {
		ask_hotseat((uint64_t)pid, hazard);
		drop_waiting_ticks();
		withdrawn_pid = pid;
	}
	if (hazard == CAUSAL_CONFINES_ITSELF)
		is_confined = true;
}

bool guards_is_confined(void)
{
	return is_confined;
}

static enum causal_hazard hazard_of(long number, const long *arguments)
{
	int first = (int)arguments[0];
	switch (number) {
	case SYS_rt_sigaction:
		return first == CAUSAL_SIGNAL && arguments[1] ? CAUSAL_TAKES_SIGNAL
							      : CAUSAL_NO_HAZARD;
	case SYS_rt_sigprocmask:
		// A tick that waits would outlast an exec, and the handler would not.
		return (first == SIG_BLOCK || first == SIG_SETMASK) && arguments[1] &&
				       (*(const uint64_t *)arguments[1] >> (CAUSAL_SIGNAL - 1) & 1)
			       ? CAUSAL_BLOCKS_SIGNAL
			       : CAUSAL_NO_HAZARD;
	case SYS_seccomp:
		// Libraries probe for filters by giving none.
		return (first == SECCOMP_SET_MODE_STRICT && !arguments[1]) ||
				       (first == SECCOMP_SET_MODE_FILTER && arguments[2])
			       ? CAUSAL_CONFINES_ITSELF
			       : CAUSAL_NO_HAZARD;
	case SYS_prctl:
		return first == PR_SET_SECCOMP || first == PR_SET_TSC ? CAUSAL_CONFINES_ITSELF
								      : CAUSAL_NO_HAZARD;
	case SYS_setrlimit:
		return first == RLIMIT_SIGPENDING ? CAUSAL_LIMITS_SIGNALS : CAUSAL_NO_HAZARD;
	case SYS_prlimit64:
		return (int)arguments[1] == RLIMIT_SIGPENDING && arguments[2]
			       ? CAUSAL_LIMITS_SIGNALS
			       : CAUSAL_NO_HAZARD;
	default:
		return CAUSAL_NO_HAZARD;
	}
}

/// In the order of guard_entries.S.
static struct guarded_function {
	const char *name;
	/// The system call that takes the same arguments, or -1 if the first of them says.
	long number;
	void *next;
} functions[] = {
	{.name = "syscall", .number = -1},
	{.name = "prctl", .number = SYS_prctl},
	{.name = "setrlimit", .number = SYS_setrlimit},
	{.name = "setrlimit64", .number = SYS_setrlimit},
	{.name = "prlimit", .number = SYS_prlimit64},
	{.name = "prlimit64", .number = SYS_prlimit64},
};

void guards_start(void)
{
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
		next_definition(&functions[i].next, functions[i].name);
}

void *guards_check(size_t function_index, const long *arguments)
{
	struct guarded_function *function = &functions[function_index];
	enum causal_hazard hazard = function->number < 0 ? hazard_of(arguments[0], arguments + 1)
							 : hazard_of(function->number, arguments);
	if (hazard != CAUSAL_NO_HAZARD)
		guards_withdraw(hazard);
	return next_definition(&function->next, function->name);
}

/// The C library installs its handler of our signal at the first call. It ignores ticks.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int pthread_cancel(pthread_t thread)
{
	static void *next;
	__typeof__(pthread_cancel) *cancel = next_definition(&next, "pthread_cancel");
	int result = cancel(thread);
	if (session && withdrawn_pid == 0)
		session_take_signal();
	return result;
}
