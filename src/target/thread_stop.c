#include "target/thread_stop.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "target/descriptor.h"
#include "target/thread_state.h"

enum {
	EVENT_SHIFT = 8,
	YAMA_DESCENDANTS = 1
};

static struct error *denial(pid_t pid)
{
	struct error *err = error_errno("ptrace is denied");
	long scope = 0;
	uint64_t tracer = proc_status_number(pid, "TracerPid");
	if (tracer)
		return error_hint(err, "process %d is tracing it already", (int)tracer);
	if (proc_setting("kernel/yama/ptrace_scope", &scope) && scope >= YAMA_DESCENDANTS)
		return error_hint(err,
				  "kernel.yama.ptrace_scope is %ld; `sudo sysctl "
				  "kernel.yama.ptrace_scope=0` allows it",
				  scope);
	return error_hint(err, "the process must be yours, and no seccomp filter may forbid it (in "
			       "Docker, add --cap-add SYS_PTRACE)");
}

static struct error *check_own_child(void)
{
	int ends[2];
	if (pipe(ends) != 0)
		return error_errno("cannot test ptrace");
	AUTO(fd_close) int reader = ends[0];
	AUTO(fd_close) int writer = ends[1];
	pid_t child = fork();
	if (child < 0)
		return error_errno("cannot test ptrace");
	if (child == 0) {
		fd_close(&writer);
		_exit((int)read(reader, &child, 1));
	}

	struct error *err = ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0 ? NULL : denial(child);
	kill(child, SIGKILL);
	process_wait(child);
	return err;
}

struct error *thread_stop_check(pid_t pid)
{
	// Reading memory takes the same right as attaching, and disturbs nothing. Nothing is mapped
	// at address 0.
	char byte;
	errno = 0;
	if (pid && ((proc_read_memory(pid, 0, 1, &byte) == 0 && errno != EFAULT) ||
		    (proc_status_number(pid, "TracerPid") && (errno = EPERM))))
		return denial(pid);
	return check_own_child();
}

bool thread_stop_repeat(pid_t tid)
{
	return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

bool thread_stop_request(pid_t pid, pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
		return false;
	// Seizing waits for an exec, which gives the thread the main thread's id. If the thread is
	// ending instead, that is reported in place of the stop.
	if (!thread_stop_repeat(tid))
		thread_stop_repeat(pid);
	return true;
}

static struct unwind_registers in_dwarf_order(const struct user_regs_struct *from)
{
	return (struct unwind_registers){
		.values = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
			   from->rbp, from->rsp, from->r8, from->r9, from->r10, from->r11,
			   from->r12, from->r13, from->r14, from->r15, from->rip},
		.known = (1U << UNWIND_REGISTER_COUNT) - 1,
	};
}

/// A mere stop makes epoll_wait() and a few others fail with EINTR (ptrace(2), BUGS). With this
/// code the kernel restarts them, and still gives EINTR if a real signal's handler is due. close()
/// has done its work whatever it returns.
static void undo_interruption(pid_t tid, struct user_regs_struct *registers)
{
	long system_call = (long)registers->orig_rax;
	if (system_call < 0 || system_call == SYS_close || (long)registers->rax != -EINTR)
		return;
	registers->rax = (unsigned long long)-ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, registers);
}

/// A stop is only looked at. If we collected it and then died, its signal would be lost. The
/// children of our other threads are theirs to wait for.
static bool peek(idtype_t kind, pid_t id, siginfo_t *out)
{
	*out = (siginfo_t){0};
	return waitid(kind, (id_t)id, out, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) ==
		       0 &&
	       out->si_pid != 0;
}

/// A thread can stop again after the kernel has sent it back to restart its call, or into a
/// handler. It is then still marked as in the call, but rax is no result. rcx has the address that
/// the call returns to.
static long returning_call(const struct user_regs_struct *registers)
{
	bool is_returning = registers->cs == USER_CODE_64 && registers->rip == registers->rcx;
	return is_returning ? (long)registers->orig_rax : -1;
}

/// Returns false if the thread was killed meanwhile.
static bool describe_stop(const siginfo_t *news, struct stopped_thread *out)
{
	struct user_regs_struct registers;
	if (ptrace(PTRACE_GETREGS, news->si_pid, NULL, &registers) != 0)
		return false;
	bool is_ours = news->si_status == (PTRACE_EVENT_STOP << EVENT_SHIFT | SIGTRAP);
	*out = (struct stopped_thread){
		.tid = news->si_pid,
		.alive = true,
		.registers = in_dwarf_order(&registers),
		.system_call = is_ours ? returning_call(&registers) : -1,
	};
	if (news->si_status >> EVENT_SHIFT == 0)
		out->signal = news->si_status;
	// In a job-control stop, EINTR is what the program would see without us.
	if (out->signal || is_ours)
		undo_interruption(out->tid, &registers);
	return true;
}

bool thread_stop_next(pid_t own_child, struct stopped_thread *out)
{
	for (siginfo_t news; peek(P_ALL, 0, &news);) {
		if (news.si_code != CLD_TRAPPED) {
			*out = (struct stopped_thread){.tid = news.si_pid};
			return out->tid != own_child && waitpid(out->tid, NULL, __WALL) == out->tid;
		}
		if (describe_stop(&news, out))
			return true;
	}
	return false;
}

bool thread_stop_at_exec(pid_t child, int *gate_fd, struct stopped_thread *out)
{
	if (ptrace(PTRACE_SEIZE, child, NULL, PTRACE_O_TRACEEXEC) != 0)
		return false;
	fd_close(gate_fd);
	siginfo_t news = {0};
	if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &news, WEXITED | WNOWAIT | __WALL)) !=
		    0 ||
	    news.si_code != CLD_TRAPPED || !describe_stop(&news, out))
		return false;
	if (news.si_status >> EVENT_SHIFT == PTRACE_EVENT_EXEC)
		return true;
	thread_stop_resume(out);
	return false;
}

bool thread_stop_find(pid_t tid, struct stopped_thread *out)
{
	siginfo_t news;
	return peek(P_PID, tid, &news) && news.si_code == CLD_TRAPPED && describe_stop(&news, out);
}

void thread_stop_keep(const struct stopped_thread *thread)
{
	siginfo_t news;
	waitid(P_PID, (id_t)thread->tid, &news, WSTOPPED | WNOHANG | __WALL);
}

bool thread_stop_set_result(const struct stopped_thread *thread, uint64_t result)
{
	return ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user, regs.rax), result) == 0;
}

void thread_stop_resume(const struct stopped_thread *thread)
{
	ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(long)thread->signal);
}

/// A restart begins a timeout anew. Event loops give a very long one to mean none.
enum {
	ENDLESS_TIMEOUT_S = 30 * 60,
	ENDLESS_TIMEOUT_MS = ENDLESS_TIMEOUT_S * 1000,
};

/// A socket may have a timeout, or hold out for more bytes than the call has already taken.
/// `if_unknown` is the answer where its options cannot be had.
static bool waits_for_any_input(pid_t tid, const struct blocked_thread *blocked, bool if_unknown)
{
	struct foreign_file file;
	if (!foreign_file_find(tid, (int)blocked->arguments[0], &file))
		return if_unknown;
	if (!S_ISSOCK(file.mode))
		return true;
	AUTO(fd_close) int fd = foreign_file_borrow(&file);
	struct timeval limit;
	int least_bytes;
	socklen_t size = sizeof(least_bytes);
	if (!socket_time_limit(fd, SO_RCVTIMEO, &limit) ||
	    getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &least_bytes, &size) != 0)
		return if_unknown;
	return least_bytes <= 1 && (!timerisset(&limit) || limit.tv_sec >= ENDLESS_TIMEOUT_S);
}

bool thread_stop_is_transparent(pid_t tid, const struct blocked_thread *blocked)
{
	enum {
		RECVMSG_FLAGS_ARGUMENT = 2,
		RECVFROM_FLAGS_ARGUMENT = 3,
		SIGWAIT_TIMEOUT_ARGUMENT = 2,
		EPOLL_TIMEOUT_ARGUMENT = 3,
	};
	switch (blocked->system_call) {
	case SYS_accept:
	case SYS_accept4:
	case SYS_read:
	case SYS_readv:
		return waits_for_any_input(tid, blocked, true);
	case SYS_recvfrom:
		return !(blocked->arguments[RECVFROM_FLAGS_ARGUMENT] & MSG_WAITALL) &&
		       waits_for_any_input(tid, blocked, false);
	case SYS_recvmsg:
		return !(blocked->arguments[RECVMSG_FLAGS_ARGUMENT] & MSG_WAITALL) &&
		       waits_for_any_input(tid, blocked, false);
	case SYS_clock_nanosleep:
	case SYS_fcntl:
	case SYS_flock:
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_pause:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_select:
	case SYS_wait4:
	case SYS_waitid:
		return true;
	case SYS_rt_sigtimedwait:
		return !blocked->arguments[SIGWAIT_TIMEOUT_ARGUMENT];
	case SYS_epoll_pwait:
	case SYS_epoll_wait:
		return (uint32_t)blocked->arguments[EPOLL_TIMEOUT_ARGUMENT] >= ENDLESS_TIMEOUT_MS;
	default:
		return false;
	}
}
