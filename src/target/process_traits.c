#include "target/process_traits.h"

#include <linux/kcmp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool proc_has_own_filter(pid_t tid)
{
	uint64_t mode = proc_status_number(tid, "Seccomp");
	return mode && (mode != proc_status_number(getpid(), "Seccomp") ||
			proc_status_number(tid, "Seccomp_filters") >
				proc_status_number(getpid(), "Seccomp_filters"));
}

bool proc_has_shadow_stack(pid_t tid)
{
	AUTO(buffer_release) struct buffer status = {0};
	return proc_read(tid, "status", &status) &&
	       strstr(buffer_text(&status), "\nx86_Thread_features:\tshstk");
}

static uint64_t signal_set(const char *status, const char *label)
{
	const char *found = strstr(status, label);
	return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

/// Those that it has a handler for and does not block. With `among`, only those of that set.
static uint64_t handled_signals(pid_t tid, const char *among)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(tid, "status", &text))
		return 0;
	const char *status = buffer_text(&text);
	return signal_set(status, "\nSigCgt:") & ~signal_set(status, "\nSigBlk:") &
	       (among ? signal_set(status, among) : UINT64_MAX);
}

bool proc_handles_signals(pid_t tid)
{
	// Faults, and the C library's own two, are sent to one thread.
	const uint64_t of_one_thread = 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) |
				       1U << (SIGFPE - 1) | 1U << (SIGILL - 1) |
				       1U << (SIGABRT - 1) | UINT64_C(3) << (__SIGRTMIN - 1);
	return handled_signals(tid, NULL) & ~of_one_thread;
}

bool proc_would_take_shared_signal(pid_t tid)
{
	return handled_signals(tid, "\nShdPnd:");
}

bool proc_disregards_children(pid_t tid)
{
	return !proc_status_has_signal(tid, "SigCgt", SIGCHLD) &&
	       !proc_status_has_signal(tid, "SigIgn", SIGCHLD) &&
	       !proc_status_has_signal(tid, "SigBlk", SIGCHLD);
}

bool proc_may_have_children(pid_t tid)
{
	AUTO(memory_release) char *name = string_format("task/%d/children", tid);
	AUTO(buffer_release) struct buffer list = {0};
	return !proc_read(tid, name, &list) || *buffer_text(&list);
}

bool proc_shares_memory(pid_t child, pid_t parent)
{
	long order = syscall(SYS_kcmp, child, parent, KCMP_VM, 0, 0);
	if (order >= 0)
		return order == 0;

	// Containers deny that call. But the parent of such a child waits for it.
	AUTO(vec_release) pid_list threads = {0};
	proc_list_threads(parent, &threads);
	VEC_FOREACH(tid, &threads) {
		struct blocked_thread blocked;
		if (proc_blocked_thread(*tid, &blocked) &&
		    (blocked.system_call == SYS_vfork || blocked.system_call == SYS_clone ||
		     blocked.system_call == SYS_clone3))
			return true;
	}
	return false;
}
