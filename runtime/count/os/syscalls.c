#include "syscalls.h"

#include "engine.h"
#include "exec.h"
#include "layout.h"
#include "life_cycle.h"
#include "memory_calls.h"
#include "memory_limits.h"
#include "notices.h"
#include "paths.h"
#include "signal_delivery.h"
#include "signal_state.h"
#include "switch.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

enum {
	ARGUMENT_COUNT = 6,
	/// The requests of arch_prctl() about the processor's shadow stack, from Linux 6.6.
	FIRST_SHADOW_STACK_REQUEST = 0x5001,
	LAST_SHADOW_STACK_REQUEST = 0x5005,
};

static long syscall_arch_prctl(struct thread *thread, const uint64_t *arguments)
{
	const uint64_t no_base = 0;
	int request = (int)arguments[0];
	uint64_t value = arguments[1];
	switch (request) {
	case ARCH_SET_FS:
		if (value >= LAYOUT_USER_END)
			return -EPERM;
		thread->fs_base = value;
		return 0;
	case ARCH_GET_FS:
		return guest_write(value, &thread->fs_base, sizeof(thread->fs_base)) ? 0 : -EFAULT;
	case ARCH_SET_GS:
		notice_refuse_at(thread->pc - SYSCALL_INSTRUCTION_BYTES, "`syscall`",
				 "it sets the gs segment, which counting needs for itself");
	case ARCH_GET_GS:
		return guest_write(value, &no_base, sizeof(no_base)) ? 0 : -EFAULT;
	case ARCH_SET_CPUID:
		return -ENODEV;
	case FIRST_SHADOW_STACK_REQUEST ... LAST_SHADOW_STACK_REQUEST:
		return -EINVAL;
	default:
		return switch_syscall(SYS_arch_prctl, arguments);
	}
}

/// A path that is not the first argument comes after its folder.
static const char *executable_named_by(const uint64_t *arguments, size_t path_index)
{
	int folder = path_index > 0 ? (int)arguments[path_index - 1] : AT_FDCWD;
	return path_behind_own_link(folder, arguments[path_index]);
}

/// For readlink() and readlinkat(), which have the path, the buffer and its size from `path_index`.
static long read_link(long number, const uint64_t *arguments, size_t path_index)
{
	const char *executable = executable_named_by(arguments, path_index);
	int capacity = (int)arguments[path_index + 2];
	if (!executable || capacity <= 0)
		return switch_syscall(number, arguments);
	size_t length = strnlen(executable, capacity);
	return guest_write(arguments[path_index + 1], executable, length) ? (long)length : -EFAULT;
}

/// For a call that takes a path, and with `follows` the file that a link there leads to.
static long use_path(long number, const uint64_t *arguments, size_t path_index, bool follows)
{
	const char *executable = follows ? executable_named_by(arguments, path_index) : NULL;
	uint64_t redirected[ARGUMENT_COUNT];
	memcpy(redirected, arguments, sizeof(redirected));
	if (executable)
		redirected[path_index] = (uint64_t)executable;
	return switch_syscall(number, redirected);
}

/// Some calls have run out of arguments, and take the mask's address and size in a structure.
static uint64_t packed_mask_address(uint64_t address)
{
	uint64_t mask_address;
	return address && guest_read(&mask_address, address, sizeof(mask_address)) ? mask_address
										   : 0;
}

static long resource_limit(const struct thread *thread, long number, const uint64_t *arguments)
{
	bool has_pid = number == SYS_prlimit64;
	int pid = has_pid ? (int)arguments[0] : 0;
	if ((int)arguments[has_pid] != RLIMIT_AS || (pid != 0 && pid != thread->pid) ||
	    thread->task->borrows_memory)
		return switch_syscall(number, arguments);
	if (has_pid)
		return syscall_address_limit(arguments[2], arguments[3]);
	if (!arguments[1])
		return -EFAULT;
	return number == SYS_setrlimit ? syscall_address_limit(arguments[1], 0)
				       : syscall_address_limit(0, arguments[1]);
}

static long syscall_ptrace(struct task *task, const uint64_t *arguments)
{
	long result = switch_syscall(SYS_ptrace, arguments);
	task->traced |= arguments[0] == PTRACE_TRACEME && result == 0;
	return result;
}

static long carry_out(struct thread *thread, long number, const uint64_t *given)
{
	switch (number) {
	case SYS_brk:
		return memory_break(given[0]);
	case SYS_mmap:
		return memory_map(given[0], given[1], (int)given[2], (int)given[3], (int)given[4],
				  given[5]);
	case SYS_munmap:
		return memory_unmap(given[0], given[1]);
	case SYS_mprotect:
		return memory_protect(given[0], given[1], (int)given[2], -1);
	case SYS_pkey_mprotect:
		return memory_protect(given[0], given[1], (int)given[2], (int)given[3]);
	case SYS_mremap:
		return memory_remap(given[0], given[1], given[2], (int)given[3], given[4]);
	case SYS_madvise:
		return memory_advise(given[0], given[1], (int)given[2]);
	case SYS_shmat:
		return memory_attach((int)given[0], given[1], (int)given[2]);
	case SYS_shmdt:
		return memory_detach(given[0]);
	case SYS_mlockall:
		return syscall_mlockall((int)given[0]);
	case SYS_munlockall:
		return syscall_munlockall();
	case SYS_getrlimit:
	case SYS_setrlimit:
	case SYS_prlimit64:
		return resource_limit(thread, number, given);

	case SYS_rt_sigaction:
		return syscall_sigaction(thread->task, given);
	case SYS_rt_sigprocmask:
		return syscall_sigprocmask(thread->task, given);
	case SYS_sigaltstack:
		return syscall_sigaltstack(thread, given);
	case SYS_rt_sigsuspend:
		return syscall_with_mask(thread, number, given, given[0]);
	case SYS_ppoll:
		return syscall_with_mask(thread, number, given, given[3]);
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return syscall_with_mask(thread, number, given, given[4]);
	case SYS_pselect6:
	case SYS_io_pgetevents:
		return syscall_with_mask(thread, number, given, packed_mask_address(given[5]));

	case SYS_clone:
		return syscall_clone(thread, given);
	case SYS_clone3:
		return syscall_clone3(thread, given[0], given[1]);
	case SYS_fork:
		return syscall_clone(thread, (uint64_t[ARGUMENT_COUNT]){SIGCHLD});
	case SYS_vfork:
		return syscall_clone(thread,
				     (uint64_t[ARGUMENT_COUNT]){CLONE_VM | CLONE_VFORK | SIGCHLD});
	case SYS_execve:
		return syscall_exec(
			thread, (uint64_t[ARGUMENT_COUNT]){AT_FDCWD, given[0], given[1], given[2]});
	case SYS_execveat:
		return syscall_exec(thread, given);
	case SYS_exit:
		return syscall_exit(thread, (long)given[0]);
	case SYS_exit_group:
		return syscall_exit_group(thread, (long)given[0]);

	case SYS_readlink:
		return read_link(number, given, 0);
	case SYS_readlinkat:
		return read_link(number, given, 1);
	case SYS_open:
		return use_path(number, given, 0, !(given[1] & O_NOFOLLOW));
	case SYS_openat:
		return use_path(number, given, 1, !(given[2] & O_NOFOLLOW));
	case SYS_stat:
		return use_path(number, given, 0, true);
	case SYS_newfstatat:
		return use_path(number, given, 1, !(given[3] & AT_SYMLINK_NOFOLLOW));
	case SYS_statx:
		return use_path(number, given, 1, !(given[2] & AT_SYMLINK_NOFOLLOW));

	case SYS_arch_prctl:
		return syscall_arch_prctl(thread, given);
	case SYS_ptrace:
		return syscall_ptrace(thread->task, given);
	// These two work by the addresses of instructions, which are not the program's. It gets the
	// answer of a kernel without them.
	case SYS_rseq:
		return -ENOSYS;
	case SYS_prctl:
		return (int)given[0] == PR_SET_SYSCALL_USER_DISPATCH
			       ? -EINVAL
			       : switch_syscall(number, given);
	default:
		return switch_syscall(number, given);
	}
}

void syscall_make(struct thread *thread)
{
	uint64_t *registers = thread->registers;
	registers[GUEST_RCX] = thread->pc;
	registers[GUEST_R11] = thread->flags;
	long number = (int)registers[GUEST_RAX];
	if (number == SYS_rt_sigreturn) {
		signal_return(thread);
		return;
	}
	const uint64_t arguments[ARGUMENT_COUNT] = {registers[GUEST_RDI], registers[GUEST_RSI],
						    registers[GUEST_RDX], registers[GUEST_R10],
						    registers[GUEST_R8],  registers[GUEST_R9]};
	long result = carry_out(thread, number, arguments);
	if (result == SYSCALL_POSTPONED)
		return;
	registers[GUEST_RAX] = result;
	thread->task->syscall_due = false;
}
