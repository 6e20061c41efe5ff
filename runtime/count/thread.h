/// The state of one thread of the program. The gs segment points at it, so that translated code
/// reaches its fields without a register.
#pragma once

// Offsets in struct thread, for assembly and for emitted code.
#define THREAD_SELF 0
#define THREAD_REGISTERS 8
#define THREAD_FLAGS 136
#define THREAD_PC 144
#define THREAD_EXIT_REASON 152
#define THREAD_EXIT_ROUTINE 160
#define THREAD_ENTRY 168
#define THREAD_ENGINE_STACK 176
#define THREAD_VECTOR_STATE 184
#define THREAD_FS_BASE 192
#define THREAD_IN_CACHE 200
#define THREAD_SIGNAL_WAITING 201

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/// In the order of their encoding.
enum guest_register {
	GUEST_RAX,
	GUEST_RCX,
	GUEST_RDX,
	GUEST_RBX,
	GUEST_RSP,
	GUEST_RBP,
	GUEST_RSI,
	GUEST_RDI,
	GUEST_R8,
	GUEST_R9,
	GUEST_R10,
	GUEST_R11,
	GUEST_R12,
	GUEST_R13,
	GUEST_R14,
	GUEST_R15,
	GUEST_REGISTER_COUNT
};

/// The index of an enum guest_register in the registers of a signal's context.
static inline int register_in_context(int guest_register)
{
	static const int indexes[GUEST_REGISTER_COUNT] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	return indexes[guest_register];
}

/// Why a thread left the code cache.
enum exit_reason {
	/// A signal is waiting. The registers and `pc` are those of an instruction boundary.
	EXIT_SIGNAL,
	// After these three, `pc` is that of the next instruction.
	EXIT_SYSCALL,
	EXIT_CPUID,
	EXIT_XGETBV,
	/// The translator numbers its own reasons from here.
	EXIT_TRANSLATOR,
};

struct thread {
	struct thread *self;
	/// The program's state, while the thread is outside the code cache.
	uint64_t registers[GUEST_REGISTER_COUNT];
	uint64_t flags;
	uint64_t pc;
	/// An enum exit_reason. Translated code stores it and `pc`, and jumps to `exit_routine`
	/// with the program's values in all registers.
	uint64_t exit_reason;
	void (*exit_routine)(void);
	const void *entry;
	void *engine_stack;
	/// The program's x87, SSE and AVX registers, as XSAVE stores them.
	void *vector_state;
	uint64_t fs_base;
	volatile bool in_cache;
	volatile bool signal_waiting;

	int32_t pid;
	int32_t tid;
	/// Stacks and signal state.
	struct task *task;
};

_Static_assert(offsetof(struct thread, registers) == THREAD_REGISTERS, "");
_Static_assert(offsetof(struct thread, flags) == THREAD_FLAGS, "");
_Static_assert(offsetof(struct thread, pc) == THREAD_PC, "");
_Static_assert(offsetof(struct thread, exit_reason) == THREAD_EXIT_REASON, "");
_Static_assert(offsetof(struct thread, exit_routine) == THREAD_EXIT_ROUTINE, "");
_Static_assert(offsetof(struct thread, entry) == THREAD_ENTRY, "");
_Static_assert(offsetof(struct thread, engine_stack) == THREAD_ENGINE_STACK, "");
_Static_assert(offsetof(struct thread, vector_state) == THREAD_VECTOR_STATE, "");
_Static_assert(offsetof(struct thread, fs_base) == THREAD_FS_BASE, "");
_Static_assert(offsetof(struct thread, in_cache) == THREAD_IN_CACHE, "");
_Static_assert(offsetof(struct thread, signal_waiting) == THREAD_SIGNAL_WAITING, "");

static inline struct thread *thread_current(void)
{
	struct thread *thread;
	__asm__ volatile("mov %%gs:0, %0" : "=r"(thread));
	return thread;
}

#endif
