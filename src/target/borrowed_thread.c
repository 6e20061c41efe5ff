#include "target/borrowed_thread.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/live_code.h"
#include "target/process_traits.h"
#include "target/thread_state.h"

extern const uint8_t borrowed_stub[], borrowed_stub_open[], borrowed_stub_close[],
	borrowed_stub_call[], borrowed_stub_return[], borrowed_stub_end[];

enum {
	RED_ZONE_BYTES = 128,
	/// A thread that steps itself would trap in the stub, and die of the blocked signal.
	TRAP_FLAG = 0x100,
	SYSTEM_CALL_INSTRUCTION_BYTES = 2,
	/// With PTRACE_O_TRACESYSGOOD. If the tracer dies, the kernel sends the thread the number
	/// of its stop as a signal, and this one is none.
	CALL_STOP = SIGTRAP | 0x80,
	INTERRUPT_STOP = PTRACE_EVENT_STOP << 8 | SIGTRAP,
};

/// In the order in which the stub takes it off the stack.
struct return_frame {
	int64_t fd;
	uint64_t signal_mask;
	uint64_t rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rip;
};

static uint64_t stub_offset(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)borrowed_stub;
}

/// Unlike /proc/PID/mem, this does not write to a guard page.
static bool write_stack(pid_t tid, uint64_t runtime_addr, const void *bytes, size_t size)
{
	struct iovec local = {.iov_base = (void *)bytes, .iov_len = size};
	struct iovec remote = {.iov_base = (void *)runtime_addr, .iov_len = size};
	return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool write_frame(const struct borrowed_thread *borrowed)
{
	const struct user_regs_struct *saved = &borrowed->saved;
	struct {
		char text[BORROWED_TEXT_BYTES];
		struct return_frame frame;
	} stack = {.frame = {.fd = -1,
			     .signal_mask = borrowed->saved_mask,
			     .rax = saved->rax,
			     .rcx = saved->rcx,
			     .rdx = saved->rdx,
			     .rsi = saved->rsi,
			     .rdi = saved->rdi,
			     .r8 = saved->r8,
			     .r9 = saved->r9,
			     .r10 = saved->r10,
			     .r11 = saved->r11,
			     .rip = saved->rip}};
	// What the kernel would have done on the way out.
	if (thread_awaits_restart(saved)) {
		stack.frame.rip -= SYSTEM_CALL_INSTRUCTION_BYTES;
		stack.frame.rax = (long)saved->rax == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall
									     : saved->orig_rax;
	}
	return write_stack(borrowed->thread->tid,
			   borrowed->frame_runtime_addr - BORROWED_TEXT_BYTES, &stack,
			   sizeof(stack));
}

static struct user_regs_struct registers_at(const struct borrowed_thread *borrowed,
					    const uint8_t *label)
{
	struct user_regs_struct registers = borrowed->saved;
	registers.rip = borrowed->stub_runtime_addr + stub_offset(label);
	registers.rsp = borrowed->frame_runtime_addr;
	registers.orig_rax = UINT64_MAX;
	return registers;
}

/// Not for a signal, and not in a job-control stop.
static bool is_only_interrupted(pid_t tid)
{
	siginfo_t stop;
	return ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) == 0 && stop.si_code == INTERRUPT_STOP;
}

static void erase_stub(const struct borrowed_thread *borrowed)
{
	live_code_write(borrowed->memory, borrowed->stub_runtime_addr, borrowed->under_stub,
			BORROWED_STUB_BYTES);
}

bool borrowed_thread_begin(struct stopped_thread *thread, int memory, uint64_t room_runtime_addr,
			   struct borrowed_thread *out)
{
	assert(stub_offset(borrowed_stub_end) <= BORROWED_STUB_BYTES);
	pid_t tid = thread->tid;
	*out = (struct borrowed_thread){
		.thread = thread, .memory = memory, .stub_runtime_addr = room_runtime_addr};
	if (!is_only_interrupted(tid) || ptrace(PTRACE_GETREGS, tid, NULL, &out->saved) != 0 ||
	    out->saved.cs != USER_CODE_64 || (out->saved.eflags & TRAP_FLAG) ||
	    out->saved.rip - room_runtime_addr < BORROWED_STUB_BYTES ||
	    thread_may_be_in_sequence(tid, &out->saved) || proc_has_own_filter(tid) ||
	    proc_has_shadow_stack(tid) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(out->saved_mask), &out->saved_mask) != 0 ||
	    ptrace(PTRACE_SETOPTIONS, tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
		return false;

	out->frame_runtime_addr = out->saved.rsp - RED_ZONE_BYTES - sizeof(struct return_frame);
	if (!live_code_read(memory, room_runtime_addr, out->under_stub, BORROWED_STUB_BYTES) ||
	    !write_frame(out) ||
	    !live_code_write(memory, room_runtime_addr, borrowed_stub,
			     stub_offset(borrowed_stub_end)))
		return false;

	// In this order, as only the stub would unblock the signals again.
	struct user_regs_struct registers = registers_at(out, borrowed_stub_return);
	uint64_t all_signals = UINT64_MAX;
	out->is_lost = ptrace(PTRACE_SETREGS, tid, NULL, &registers) != 0 ||
		       ptrace(PTRACE_SETSIGMASK, tid, sizeof(all_signals), &all_signals) != 0;
	return true;
}

/// Returns the kind of the next stop, or 0 if the thread has ended. As everywhere, the stop is only
/// looked at.
static int run_to_stop(struct borrowed_thread *borrowed, int request)
{
	pid_t tid = borrowed->thread->tid;
	siginfo_t news = {0};
	if (ptrace(request, tid, NULL, NULL) != 0 ||
	    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)tid, &news, WEXITED | WNOWAIT | __WALL)) != 0 ||
	    news.si_code != CLD_TRAPPED)
		return 0;
	if (news.si_status < NSIG)
		borrowed->thread->signal = news.si_status;
	return news.si_status;
}

static bool run_to_call_stop(struct borrowed_thread *borrowed)
{
	// An interrupt may be left over, and SIGCONT makes one too.
	int stop;
	do
		stop = run_to_stop(borrowed, PTRACE_SYSCALL);
	while (stop == INTERRUPT_STOP);
	return stop == CALL_STOP;
}

static long call_at(struct borrowed_thread *borrowed, const uint8_t *label, long number,
		    const uint64_t arguments[SYSTEM_CALL_ARGUMENTS])
{
	pid_t tid = borrowed->thread->tid;
	struct user_regs_struct registers = registers_at(borrowed, label);
	registers.rax = (uint64_t)number;
	registers.rdi = arguments[0];
	registers.rsi = arguments[1];
	registers.rdx = arguments[2];
	registers.r10 = arguments[3];
	registers.r8 = arguments[4];
	registers.r9 = arguments[5];
	bool has_entered = !borrowed->is_lost &&
			   ptrace(PTRACE_SETREGS, tid, NULL, &registers) == 0 &&
			   run_to_call_stop(borrowed);
	borrowed->is_lost = !has_entered || !run_to_call_stop(borrowed) ||
			    ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0;
	return borrowed->is_lost ? -EAGAIN : (long)registers.rax;
}

long borrowed_thread_call(struct borrowed_thread *borrowed, long number,
			  const uint64_t arguments[SYSTEM_CALL_ARGUMENTS])
{
	return call_at(borrowed, borrowed_stub_call, number, arguments);
}

long borrowed_thread_open(struct borrowed_thread *borrowed, long number, const char *name,
			  uint64_t flags)
{
	pid_t tid = borrowed->thread->tid;
	uint64_t text_runtime_addr = borrowed->frame_runtime_addr - BORROWED_TEXT_BYTES;
	if (strlen(name) >= BORROWED_TEXT_BYTES)
		return -ENAMETOOLONG;
	if (borrowed->is_lost || !write_stack(tid, text_runtime_addr, name, strlen(name) + 1))
		return -EAGAIN;
	int64_t fd = call_at(borrowed, borrowed_stub_open, number,
			     (uint64_t[SYSTEM_CALL_ARGUMENTS]){text_runtime_addr, flags});
	// The stub would note it next, but is sent elsewhere.
	if (fd >= 0)
		write_stack(tid, borrowed->frame_runtime_addr, &fd, sizeof(fd));
	return fd;
}

void borrowed_thread_close(struct borrowed_thread *borrowed, long fd)
{
	call_at(borrowed, borrowed_stub_close, SYS_close,
		(uint64_t[SYSTEM_CALL_ARGUMENTS]){(uint64_t)fd});
}

void borrowed_thread_end(struct borrowed_thread *borrowed)
{
	// Back in the kind of stop that it was found in, the kernel decides as usual whether its
	// call is restarted. A lost thread takes the stub's way out, which closes what is open.
	pid_t tid = borrowed->thread->tid;
	if (borrowed->is_lost || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 ||
	    !run_to_stop(borrowed, PTRACE_CONT)) {
		borrowed->thread->system_call = -1;
		return;
	}
	if (ptrace(PTRACE_SETSIGMASK, tid, sizeof(borrowed->saved_mask), &borrowed->saved_mask) ==
		    0 &&
	    ptrace(PTRACE_SETREGS, tid, NULL, &borrowed->saved) == 0)
		erase_stub(borrowed);
}
