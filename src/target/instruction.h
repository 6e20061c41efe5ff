/// One x86-64 instruction, described as far as moving it elsewhere needs.
#pragma once

#include "base/cursor.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	/// NOP of any length, or INT3.
	INSTRUCTION_PADDING,
	INSTRUCTION_ENDBR,
	INSTRUCTION_JUMP,
	INSTRUCTION_CONDITIONAL_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_RETURN,
	/// Cannot run at another address: an indirect call or a system call, whose return address
	/// would lack unwinding rules, or a branch with no long form.
	INSTRUCTION_IMMOVABLE,
};

/// DWARF's numbers for the registers through which code reaches its frame.
enum frame_register {
	FRAME_REGISTER_NONE = -1,
	FRAME_REGISTER_RBP = 6,
	FRAME_REGISTER_RSP = 7,
};

struct instruction {
	uint64_t address;
	const uint8_t *bytes;
	uint8_t length;
	enum instruction_kind kind;

	/// It jumps straight to `target`, perhaps on a condition.
	bool branches;
	/// Where its RIP-relative displacement is among its bytes, or 0.
	uint8_t displacement_offset;
	/// What a relative branch, call or operand refers to.
	uint64_t target;
	/// The condition code of a conditional jump.
	uint8_t condition;

	/// A push of a register, or a subtraction from the stack pointer.
	bool grows_frame;
	/// It loads or pushes the word at `frame_offset` from this register.
	enum frame_register frame_base;
	int64_t frame_offset;
};

/// Decodes the instruction at the cursor, whose first byte is at `start_address`, and steps over
/// it. Returns false at the end, and for bytes that are no instruction.
MUST_CHECK bool instruction_next(struct cursor *code, uint64_t start_address,
				 struct instruction *out);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

/// Bytes that may be an instruction with a `frame_base`.
struct frame_load {
	/// From the start of the code.
	size_t position;
	enum frame_register base;
	int64_t offset;
};

/// Steps past the next such bytes, or returns false. It decodes nothing, and so is many times
/// quicker than instruction_next(). It misses no load, and finds some that are none.
bool instruction_scan_for_frame_load(struct cursor *code, struct frame_load *out);

/// False if the next instruction in memory is never the next to run.
bool instruction_falls_through(const struct instruction *instruction);
