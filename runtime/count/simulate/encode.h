/// Encodes instructions with any memory operand, which the translator's own code never needs.
#pragma once

#include "simulate/operands.h"
#include "translate/emit.h"

enum {
	OPCODE_SIGN_EXTEND = 0x63,
	OPCODE_ADDRESS = 0x8d,
};

/// `base` and `index` are each an enum guest_register, or NO_REGISTER.
struct memory {
	int base;
	int index;
	unsigned scale;
	int32_t displacement;
};

static inline struct memory memory_at(enum guest_register base, int64_t displacement)
{
	return (struct memory){base, NO_REGISTER, 0, (int32_t)displacement};
}

/// opcode reg, [memory], on 64 bits. `reg` may be the rest of the opcode.
void emit_with_memory(struct code *code, uint8_t opcode, unsigned reg, struct memory memory);
