#include "target/injection.h"

#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>

#include "target/thread_state.h"

extern const uint8_t injection_stub[];
extern const uint8_t injection_stub_end[];

/// In the order in which the stub reads it.
struct stub_data {
	uint64_t code_segment;
	uint64_t size_bytes;
	uint64_t arguments[INJECTION_ARGUMENTS];
	uint64_t rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rsp, rip;
};

static size_t stub_bytes(void)
{
	return (uintptr_t)injection_stub_end - (uintptr_t)injection_stub;
}

size_t injection_room_bytes(void)
{
	return stub_bytes() + sizeof(struct stub_data);
}

/// `size` is a multiple of 8.
static bool write_code(pid_t tid, uint64_t runtime_addr, const void *bytes, size_t size)
{
	for (size_t offset = 0; offset < size; offset += sizeof(long)) {
		long word;
		memcpy(&word, (const uint8_t *)bytes + offset, sizeof(word));
		if (ptrace(PTRACE_POKETEXT, tid, runtime_addr + offset, word) != 0)
			return false;
	}
	return true;
}

enum injection_outcome injection_start(const struct stopped_thread *thread,
				       uint64_t room_runtime_addr,
				       const struct injection *injection)
{
	pid_t tid = thread->tid;
	struct user_regs_struct saved;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) != 0 || saved.cs != USER_CODE_64)
		return INJECTION_FAILED;
	// Whether a call is restarted depends on the signals that come meanwhile, which only the
	// kernel knows.
	if (thread->signal || thread_awaits_restart(&saved) ||
	    thread_may_be_in_sequence(tid, &saved))
		return INJECTION_BAD_MOMENT;

	struct stub_data data = {
		.code_segment = (uint64_t)injection->code_segment,
		.size_bytes = injection->size_bytes,
		.rax = saved.rax,
		.rcx = saved.rcx,
		.rdx = saved.rdx,
		.rsi = saved.rsi,
		.rdi = saved.rdi,
		.r8 = saved.r8,
		.r9 = saved.r9,
		.r10 = saved.r10,
		.r11 = saved.r11,
		.rsp = saved.rsp,
		.rip = saved.rip,
	};
	memcpy(data.arguments, injection->arguments, sizeof(data.arguments));
	bool has_started = write_code(tid, room_runtime_addr, injection_stub, stub_bytes()) &&
			   write_code(tid, room_runtime_addr + stub_bytes(), &data, sizeof(data)) &&
			   ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip),
				  room_runtime_addr) == 0;
	return has_started ? INJECTION_STARTED : INJECTION_FAILED;
}
