#include "simulate/encode.h"

enum {
	MOD_NO_DISPLACEMENT = 0,
	MOD_SHORT_DISPLACEMENT = 1,
	MOD_LONG_DISPLACEMENT = 2,
	SIB_NO_INDEX = 4,
	/// With MOD_NO_DISPLACEMENT, there is a long displacement in its place.
	SIB_NO_BASE = 5,
};

void emit_with_memory(struct code *code, uint8_t opcode, unsigned reg, struct memory memory)
{
	bool has_base = memory.base != NO_REGISTER;
	bool has_index = memory.index != NO_REGISTER;
	bool is_short = has_base && memory.displacement == (int8_t)memory.displacement;
	unsigned mod = is_short ? MOD_SHORT_DISPLACEMENT : MOD_LONG_DISPLACEMENT;
	uint8_t rex = REX | REX_W | (reg >= GUEST_R8 ? REX_R : 0) |
		      (memory.index >= GUEST_R8 ? REX_X : 0) |
		      (memory.base >= GUEST_R8 ? REX_B : 0);
	EMIT(code, rex, opcode, modrm(has_base ? mod : MOD_NO_DISPLACEMENT, reg, RM_SIB));
	// The SIB byte has the fields of a ModRM byte.
	EMIT(code,
	     modrm(has_index ? __builtin_ctz(memory.scale) : 0,
		   has_index ? memory.index : SIB_NO_INDEX, has_base ? memory.base : SIB_NO_BASE));
	if (is_short)
		EMIT(code, (uint8_t)memory.displacement);
	else
		emit_u32(code, (uint32_t)memory.displacement);
}
