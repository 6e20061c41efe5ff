/// Single instructions of a file, decoded for the code that works out unwinding rules,
/// and for people.
#pragma once

#include <Zydis/Zydis.h>

#include "symbols/elf_file.h"

enum {
	NOT_A_REGISTER = UINT8_MAX,
	/// Without prefixes.
	LONGEST_CALL_BYTES = 7,
};

/// Where control goes after an instruction.
enum control_flow {
	FLOW_NEXT,
	FLOW_CALL,
	/// To the target or to the next instruction.
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct machine_instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	enum control_flow flow;
	uint64_t next_vaddr;
	/// The address that the first operand gives relative to the instruction, or 0.
	uint64_t target_vaddr;
};

MUST_CHECK bool machine_bytes_decode(const uint8_t *bytes, size_t size, uint64_t address,
				     struct machine_instruction *out);
MUST_CHECK bool machine_code_decode(const struct elf_file *file, uint64_t elf_vaddr,
				    struct machine_instruction *out);
/// True if the code at an address starts with these bytes.
bool machine_code_matches(const struct elf_file *file, uint64_t elf_vaddr, const void *bytes,
			  size_t size);
/// The address after the endbr64 at `elf_vaddr`, or the same one if there is none.
uint64_t machine_code_skip_landing(const struct elf_file *file, uint64_t elf_vaddr);
/// The instruction at `address` in AT&T syntax, for the caller to free. NULL if the bytes are none.
char *machine_bytes_format(const uint8_t *bytes, size_t size, uint64_t address);
bool machine_bytes_end_with_call(const uint8_t *bytes, size_t size);
/// True if the bytes before an address are a call.
bool machine_code_follows_call(const struct elf_file *file, uint64_t elf_vaddr);

/// The DWARF number of a 64-bit general register, or NOT_A_REGISTER.
uint8_t machine_register_number(ZydisRegister name);
/// The same for an operand, which may be something else than a register.
uint8_t machine_operand_register(const ZydisDecodedOperand *operand);
/// The first that is written out, or NULL.
const ZydisDecodedOperand *machine_memory_operand(const struct machine_instruction *instruction);
/// The set of general registers, by DWARF number, that an instruction writes any part of.
uint32_t machine_instruction_writes(const struct machine_instruction *instruction);
