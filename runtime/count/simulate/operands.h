/// Which memory an instruction reads and writes, as the cache simulation counts it.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

enum {
	MOST_MEMORY_OPERANDS = 2,
	NO_REGISTER = -1,
};

/// At segment + base + index * scale + displacement, with the registers as they are before the
/// instruction. One that is read and then written counts as a write.
struct memory_operand {
	/// An enum guest_register, or NO_REGISTER.
	int base;
	int index;
	unsigned scale;
	/// With the instruction's address added, if it is relative to rip.
	int64_t displacement;
	bool is_in_fs;
	bool has_32_bit_address;
	uint32_t size_bytes;
	bool is_write;

	/// A gather or a scatter has one access for each of its indices, which are in a vector.
	ZydisRegister index_vector;
	unsigned index_count;
	unsigned index_bytes;
};

/// Stores the operands with reads first, and returns their number. Hints, such as prefetches and
/// flushes, have none.
unsigned memory_operands_find(const ZydisDecodedInstruction *decoded,
			      const ZydisDecodedOperand *operands, uint64_t address,
			      struct memory_operand out[MOST_MEMORY_OPERANDS]);

/// The general registers that an instruction may change, with a bit for each.
unsigned registers_written(const ZydisDecodedInstruction *decoded,
			   const ZydisDecodedOperand *operands);
/// What a plain push or pop adds to the stack pointer. It is 0 for any other instruction.
int stack_step(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands);
