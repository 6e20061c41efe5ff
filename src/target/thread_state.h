/// What the registers of a stopped thread say about sending it somewhere else.
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
	/// The code segment of 64-bit programs. Others number their calls differently.
	USER_CODE_64 = 0x33
};

/// The kernel's own results that have a call restarted (include/linux/errno.h).
enum {
	ERESTARTSYS = 512,
	/// Unless a signal handler runs.
	ERESTARTNOHAND = 514,
	/// The same, but by restart_syscall(), which knows the time that is left.
	ERESTART_RESTARTBLOCK = 516,
};

bool thread_awaits_restart(const struct user_regs_struct *registers);
/// The kernel aborts a restartable sequence that has been stopped in, but would not see that it
/// was.
bool thread_may_be_in_sequence(pid_t tid, const struct user_regs_struct *registers);
