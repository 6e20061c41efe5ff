#include "target/instruction.h"

#include <Zydis/Zydis.h>

/// Fields of the ModR/M and SIB bytes (Intel SDM volume 2, section 2.1.5).
enum {
	MOD_NO_DISPLACEMENT = 0,
	MOD_SHORT_DISPLACEMENT = 1,
	MOD_LONG_DISPLACEMENT = 2,
	MOD_REGISTER = 3,
	MOD_SHIFT = 6,
	RM_MASK = 0x07,
	SIB_REGISTERS_MASK = 0x3f,
	SIB_RSP_ALONE = 0x24,
	ENCODED_RSP = 4,
	ENCODED_RBP = 5
};
enum {
	OPCODE_MOV_LOAD = 0x8b,
	/// A push from memory, among others.
	OPCODE_GROUP_5 = 0xff,
	OPCODE_JCC_SHORT = 0x70,
	OPCODE_JCC_NEAR = 0x80
};
enum {
	CONDITION_MASK = 0x0f
};

static bool has_modrm(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM;
}

static bool is_jcc(const ZydisDecodedInstruction *decoded)
{
	uint8_t family = decoded->opcode & ~CONDITION_MASK;
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? family == OPCODE_JCC_SHORT
							       : family == OPCODE_JCC_NEAR;
}

static enum instruction_kind classify(const ZydisDecodedInstruction *decoded)
{
	bool relative = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
		return INSTRUCTION_PADDING;
	case ZYDIS_MNEMONIC_ENDBR64:
		return INSTRUCTION_ENDBR;
	case ZYDIS_MNEMONIC_JMP:
		return relative ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return relative ? INSTRUCTION_CALL : INSTRUCTION_IMMOVABLE;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
		return INSTRUCTION_IMMOVABLE;
	default:
		if (!relative)
			return INSTRUCTION_PLAIN;
		return is_jcc(decoded) ? INSTRUCTION_CONDITIONAL_JUMP : INSTRUCTION_IMMOVABLE;
	}
}

static bool grows_frame(const ZydisDecodedInstruction *decoded)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return !has_modrm(decoded) && decoded->raw.imm[0].size == 0;
	return decoded->mnemonic == ZYDIS_MNEMONIC_SUB && decoded->raw.imm[0].size > 0 &&
	       decoded->raw.modrm.mod == MOD_REGISTER && decoded->raw.modrm.rm == ENCODED_RSP &&
	       !decoded->raw.rex.B;
}

static enum frame_register frame_base(const ZydisDecodedInstruction *decoded)
{
	bool loads =
		decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ||
		(decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->opcode == OPCODE_MOV_LOAD);
	if (!loads || !has_modrm(decoded) || decoded->raw.modrm.mod == MOD_REGISTER ||
	    decoded->raw.rex.B || decoded->raw.rex.X)
		return FRAME_REGISTER_NONE;
	if (decoded->raw.modrm.rm == ENCODED_RBP && decoded->raw.modrm.mod != MOD_NO_DISPLACEMENT)
		return FRAME_REGISTER_RBP;
	// As an index, the stack pointer's number means "none".
	if (decoded->raw.modrm.rm == ENCODED_RSP && decoded->raw.sib.base == ENCODED_RSP &&
	    decoded->raw.sib.index == ENCODED_RSP)
		return FRAME_REGISTER_RSP;
	return FRAME_REGISTER_NONE;
}

bool instruction_next(struct cursor *code, uint64_t start_address, struct instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	struct cursor bytes;
	uint64_t address = start_address + cursor_offset(code);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (cursor_left(code) == 0 ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes + code->offset,
						      cursor_left(code), &decoded)) ||
	    !cursor_slice(code, decoded.length, &bytes))
		return false;

	*out = (struct instruction){
		.address = address,
		.bytes = bytes.bytes,
		.length = decoded.length,
		.kind = classify(&decoded),
		.condition = decoded.opcode & CONDITION_MASK,
		.grows_frame = grows_frame(&decoded),
		.frame_base = frame_base(&decoded),
		.frame_offset = decoded.raw.disp.value,
	};
	if (decoded.raw.imm[0].is_relative) {
		out->branches = out->kind != INSTRUCTION_CALL;
		out->target = instruction_end(out) + (uint64_t)decoded.raw.imm[0].value.s;
	} else if (has_modrm(&decoded) && decoded.raw.modrm.mod == MOD_NO_DISPLACEMENT &&
		   decoded.raw.modrm.rm == ENCODED_RBP && decoded.raw.disp.size > 0) {
		out->displacement_offset = decoded.raw.disp.offset;
		out->target = instruction_end(out) + (uint64_t)decoded.raw.disp.value;
	}
	return true;
}

static bool read_frame_operand(struct cursor operand, struct frame_load *out)
{
	uint8_t modrm;
	uint8_t sib;
	if (!cursor_u8(&operand, &modrm) || modrm >> MOD_SHIFT == MOD_REGISTER)
		return false;
	uint8_t mod = modrm >> MOD_SHIFT;
	if ((modrm & RM_MASK) == ENCODED_RBP && mod != MOD_NO_DISPLACEMENT)
		out->base = FRAME_REGISTER_RBP;
	else if ((modrm & RM_MASK) == ENCODED_RSP && cursor_u8(&operand, &sib) &&
		 (sib & SIB_REGISTERS_MASK) == SIB_RSP_ALONE)
		out->base = FRAME_REGISTER_RSP;
	else
		return false;

	uint8_t short_offset = 0;
	uint32_t long_offset = 0;
	if ((mod == MOD_SHORT_DISPLACEMENT && !cursor_u8(&operand, &short_offset)) ||
	    (mod == MOD_LONG_DISPLACEMENT && !cursor_u32(&operand, &long_offset)))
		return false;
	out->offset = (int8_t)short_offset + (int64_t)(int32_t)long_offset;
	return true;
}

bool instruction_scan_for_frame_load(struct cursor *code, struct frame_load *out)
{
	const uint8_t *bytes = code->bytes;
	for (size_t i = code->offset, size = code->size; i + 1 < size; i++) {
		// One branch that is seldom taken: it passes over all but a few of the bytes.
		bool may_load = (bytes[i] == OPCODE_MOV_LOAD) | (bytes[i] == OPCODE_GROUP_5);
		uint8_t rm = bytes[i + 1] & RM_MASK;
		bool may_use_frame = (rm == ENCODED_RSP) | (rm == ENCODED_RBP);
		if (!(may_load & may_use_frame))
			continue;
		code->offset = i + 1;
		out->position = i;
		if (read_frame_operand(*code, out))
			return true;
	}
	return false;
}

bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->kind != INSTRUCTION_JUMP &&
	       instruction->kind != INSTRUCTION_INDIRECT_JUMP &&
	       instruction->kind != INSTRUCTION_RETURN;
}
