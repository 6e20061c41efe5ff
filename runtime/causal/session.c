#include "session.h"

#include "kernel.h"
#include "signal_entry.h"

enum {
	/// The kernel's SA_RESTORER, which the C library's headers leave out.
	HAS_RESTORER = 0x04000000
};

/// As the kernel has it.
struct signal_action {
	void *handler;
	uint64_t flags;
	void (*restorer)(void);
	uint64_t mask;
};

struct causal_session *session;
/// As a rule the default, or the C library's handler for pthread_cancel().
static struct signal_action previous_action;

static void change_action(const struct signal_action *action, struct signal_action *out_old)
{
	KERNEL_CALL(SYS_rt_sigaction, CAUSAL_SIGNAL, action, out_old, sizeof(action->mask));
}

void session_take_signal(void)
{
	struct signal_action current = {0};
	change_action(NULL, &current);
	if (current.handler == signal_entry)
		return;
	previous_action = current;
	// No handler of the program's may run on top of ours: a garbage collector's would take our
	// stack for the thread's.
	struct signal_action action = {.flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
				       .mask = UINT64_MAX};
	// In an initialiser, these would be data that needs relocating.
	action.handler = signal_entry;
	action.restorer = signal_return;
	change_action(&action, NULL);
}

bool session_join(int32_t segment)
{
	struct causal_session *attached = kernel_attach(segment);
	if (!attached)
		return false;
	// The id of a segment that has gone may have come to mean another.
	if (attached->magic != CAUSAL_MAGIC) {
		KERNEL_CALL(SYS_shmdt, attached);
		return false;
	}
	KERNEL_CALL(SYS_madvise, attached, sizeof(*attached), MADV_DONTDUMP);
	session = attached;
	session_take_signal();
	return true;
}

void *signal_pass_on(const ucontext_t *context)
{
	if (previous_action.handler == SIG_IGN)
		return NULL;
	if (previous_action.handler == SIG_DFL) {
		change_action(&previous_action, NULL);
		KERNEL_CALL(SYS_tkill, KERNEL_CALL(SYS_gettid), CAUSAL_SIGNAL);
		return NULL;
	}
	uint64_t own_bit = UINT64_C(1) << (CAUSAL_SIGNAL - 1);
	kernel_restore_signals(context->uc_sigmask.__val[0] | previous_action.mask |
			       (previous_action.flags & SA_NODEFER ? 0 : own_bit));
	return previous_action.handler;
}
