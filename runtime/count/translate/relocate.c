#include "translate/relocate.h"

enum {
	RM_RIP = 5,
	SIB_ABSOLUTE = 0x25,
	PREFIX_FS = 0x64,
	PREFIX_ADDRESS_SIZE = 0x67,
	/// In the byte after the first of VEX, XOP and EVEX, where they are inverted.
	VEX_NOT_X_AND_B = 0x60,
	LONG_VEX_BYTES = 3,
};

static bool is_relative_to_rip(const ZydisDecodedInstruction *decoded)
{
	return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod == 0 &&
	       decoded->raw.modrm.rm == RM_RIP && decoded->raw.disp.size != 0;
}

static uint64_t operand_address(const struct instruction *instruction)
{
	uint64_t address = instruction_end(instruction) + instruction->decoded.raw.disp.value;
	return instruction->decoded.address_width == 32 ? (uint32_t)address : address;
}

bool relocate_fixed_operand(const struct instruction *instruction, uint64_t *address)
{
	*address = operand_address(instruction);
	return is_relative_to_rip(&instruction->decoded) &&
	       !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS);
}

/// Copies all before the ModRM byte, without the bits that extend the base and the index.
static void copy_opcode(struct code *code, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	uint8_t *copy = code->next;
	emit_bytes(code, instruction->bytes, decoded->raw.modrm.offset);
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_EVEX)
		copy[decoded->raw.evex.offset + 1] |= VEX_NOT_X_AND_B;
	else if (decoded->attributes & ZYDIS_ATTRIB_HAS_XOP)
		copy[decoded->raw.xop.offset + 1] |= VEX_NOT_X_AND_B;
	else if (decoded->attributes & ZYDIS_ATTRIB_HAS_REX)
		copy[decoded->raw.rex.offset] &= ~(REX_X | REX_B);
	else if ((decoded->attributes & ZYDIS_ATTRIB_HAS_VEX) &&
		 decoded->raw.vex.size == LONG_VEX_BYTES)
		copy[decoded->raw.vex.offset + 1] |= VEX_NOT_X_AND_B;
}

static void copy_immediate(struct code *code, const struct instruction *instruction)
{
	size_t offset = instruction->decoded.raw.disp.offset + sizeof(uint32_t);
	emit_bytes(code, instruction->bytes + offset, instruction->decoded.length - offset);
}

/// An instruction with a memory operand names two general registers at most, and uses none of
/// these three without naming it.
static enum guest_register unused_register(const ZydisDecodedInstruction *decoded)
{
	unsigned second = 0;
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_VEX)
		second = ~decoded->raw.vex.vvvv & 7;
	else if (decoded->attributes & ZYDIS_ATTRIB_HAS_XOP)
		second = ~decoded->raw.xop.vvvv & 7;
	enum guest_register reg = GUEST_RDI;
	while (reg == decoded->raw.modrm.reg || reg == second)
		reg--;
	return reg;
}

enum guest_register relocate_instruction(struct code *code, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	if (!is_relative_to_rip(decoded)) {
		emit_bytes(code, instruction->bytes, decoded->length);
		return NO_SPILL;
	}
	uint64_t address = operand_address(instruction);
	unsigned reg = decoded->raw.modrm.reg;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64) {
		emit_constant(code, reg | decoded->raw.rex.R << 3, address);
		return NO_SPILL;
	}
	if (address <= INT32_MAX && decoded->length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
		copy_opcode(code, instruction);
		EMIT(code, modrm(0, reg, RM_SIB), SIB_ABSOLUTE);
		emit_u32(code, (uint32_t)address);
		copy_immediate(code, instruction);
		return NO_SPILL;
	}
	enum guest_register base = unused_register(decoded);
	emit_spill(code, base);
	emit_constant(code, base, address);
	copy_opcode(code, instruction);
	EMIT(code, modrm(1, reg, base), 0);
	copy_immediate(code, instruction);
	emit_unspill(code, base);
	return base;
}

void relocate_target_to_rcx(struct code *code, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	emit_spill(code, GUEST_RCX);
	if (is_relative_to_rip(decoded))
		emit_constant(code, GUEST_RCX, operand_address(instruction));
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		EMIT(code, PREFIX_FS);
	if (decoded->address_width == 32)
		EMIT(code, PREFIX_ADDRESS_SIZE);
	if (is_relative_to_rip(decoded)) {
		EMIT(code, REX | REX_W, OP_LOAD, modrm(0, GUEST_RCX, GUEST_RCX));
		return;
	}
	EMIT(code,
	     REX | REX_W | (decoded->raw.rex.X ? REX_X : 0) | (decoded->raw.rex.B ? REX_B : 0),
	     OP_LOAD, modrm(decoded->raw.modrm.mod, GUEST_RCX, decoded->raw.modrm.rm));
	size_t rest = decoded->raw.modrm.offset + 1;
	emit_bytes(code, instruction->bytes + rest, decoded->length - rest);
}
