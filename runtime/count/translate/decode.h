/// Reads the program's instructions, and sorts them by what the translator must do about them.
#pragma once

#include <Zydis/Zydis.h>

#include "translate/origin.h"

enum instruction_kind {
	/// Runs as it is, once an operand that is relative to rip has been mended.
	INSTRUCTION_PLAIN,
	// Each of the others ends its block.
	/// A plain one that raises a signal, or may rewrite what follows it.
	INSTRUCTION_LAST,
	/// A string instruction with a `rep` prefix. It is a block of its own.
	INSTRUCTION_REPEAT,
	INSTRUCTION_JUMP,
	INSTRUCTION_BRANCH,
	/// `loop` and `jrcxz`, which have no long form and no opposite.
	INSTRUCTION_SHORT_BRANCH,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_SYSCALL,
	INSTRUCTION_CPUID,
	INSTRUCTION_XGETBV,
	// These are in no block.
	INSTRUCTION_REFUSED,
	/// Unknown to Zydis, but perhaps not to the processor.
	INSTRUCTION_UNKNOWN,
	INSTRUCTION_UNDEFINED,
	INSTRUCTION_NOT_EXECUTABLE,
};

struct instruction {
	uint64_t address;
	enum instruction_kind kind;
	/// A copy, since another thread may be changing the code.
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	/// How many of `bytes` are executable.
	uint8_t available;
	ZydisDecoderContext context;
	ZydisDecodedInstruction decoded;
};

void decode_init(void);
/// `address` is in `origin`, but the instruction may reach into the next mapping.
void decode_instruction(const struct origin *origin, uint64_t address, struct instruction *out);
void decode_operands(const struct instruction *instruction,
		     ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->decoded.length;
}

/// Of a direct jump, branch or call.
static inline uint64_t instruction_target(const struct instruction *instruction)
{
	return instruction_end(instruction) + instruction->decoded.raw.imm[0].value.u;
}

/// What an instruction does to the stack pointer, beyond moving it by a few frames.
enum stack_effect {
	STACK_KEPT,
	/// As an epilogue does it.
	STACK_RESTORED,
	/// Perhaps another stack, and perhaps only the end of an array of variable length.
	STACK_FROM_REGISTER,
	/// Out of a saved context.
	STACK_FROM_MEMORY,
};

enum stack_effect instruction_stack_effect(const struct instruction *instruction);

/// Ends the process with a message that names a refused or unknown instruction, and its place.
_Noreturn void decode_refuse(const struct origin *origin, const struct instruction *instruction);
