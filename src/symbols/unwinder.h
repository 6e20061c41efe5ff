/// Walks a thread's stack. It never guesses a caller: where it cannot be sure, it stops and says
/// why.
#pragma once

#include "base/index_map.h"
#include "symbols/address_space.h"

/// DWARF's numbering.
enum {
	UNWIND_RAX,
	UNWIND_RDX,
	UNWIND_RCX,
	UNWIND_RBX,
	UNWIND_RSI,
	UNWIND_RDI,
	UNWIND_RBP,
	UNWIND_RSP,
	UNWIND_R8,
	UNWIND_R15 = 15,
	UNWIND_RIP,
	UNWIND_REGISTER_COUNT,
};

struct unwind_registers {
	uint64_t values[UNWIND_REGISTER_COUNT];
	/// A bit for each register whose value is known. rip and rsp always are.
	uint32_t known;
};

typedef VEC(uint64_t) address_list;

/// The thread's memory, as it was when the registers were taken.
struct stack_memory {
	/// A copy of `size` bytes from the address `start`.
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
	/// Called for an address outside the copy, to replace it with one that holds the 8 bytes
	/// there. Returns false if it cannot. NULL if the copy is all there is.
	bool (*fetch)(struct stack_memory *memory, uint64_t runtime_addr);
	void *context;
	/// Where the thread's last walk found its frames, or NULL. A walk fetches those places into
	/// the cache all at once, rather than wait for each in turn, and then notes its own.
	address_list *trail;
	/// Gives the return address that one found on the stack stands for, which is another if a
	/// tracer has replaced it. May be NULL.
	uint64_t (*find_return)(void *context, const struct code_mapping *mapping,
				uint64_t runtime_addr);
	/// Reads code that comes from no file. Returns false if it cannot. May be NULL.
	bool (*read_code)(void *context, uint64_t runtime_addr, size_t size, void *out);
	/// For the last two.
	void *process_context;
};

struct code_location {
	/// The mapping's module, or NO_INDEX if nothing is mapped there.
	uint32_t module;
	/// The module's own address: of the instruction that was running or interrupted, or in a
	/// caller, of the last byte of its call.
	uint64_t address;
};

typedef VEC(struct code_location) code_location_list;

enum unwind_end {
	/// The last frame is the entry point of the program, or of a thread, goroutine or
	/// coroutine.
	UNWIND_COMPLETE,
	/// The stack goes on in memory that is not at hand.
	UNWIND_NO_MEMORY,
	/// A rule needs a register whose value is not known.
	UNWIND_NO_REGISTER,
	/// The code has no rules, and no frame pointer that can be trusted.
	UNWIND_NO_RULE,
	/// The stack or the rules make no sense.
	UNWIND_CORRUPT,
	UNWIND_TOO_DEEP,
	UNWIND_END_COUNT,
};

enum {
	UNWIND_MAX_FRAMES = 1 << 17
};

struct unwind_result {
	enum unwind_end end;
	/// The highest address of the stack that was read; for UNWIND_NO_MEMORY, the one that was
	/// missing.
	uint64_t reach;
	/// Memory below the stack pointer was read, which a copy from the kernel does not have.
	bool read_below_rsp;
	/// Callers that were found by frame pointers.
	uint32_t frame_pointer_steps;
};

/// Replaces *frames with the stack, innermost first. There is always at least one frame.
struct unwind_result unwind(const struct address_space *space,
			    const struct unwind_registers *registers, struct stack_memory *memory,
			    code_location_list *frames);
