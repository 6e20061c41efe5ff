#include "translate/decode.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "thread.h"
#include "translate/cache.h"
#include "translate/shapes.h"

enum {
	LEGACY_SYSCALL_VECTOR = 0x80,
	MOD_REGISTER = 3,
};

#define ANY_REPEAT (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

static ZydisDecoder decoder;

void decode_init(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	shapes_init(cache_allocate(SHAPES_BYTES));
}

void decode_operands(const struct instruction *instruction,
		     ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoderDecodeOperands(&decoder, &instruction->context, &instruction->decoded, operands,
				   ZYDIS_MAX_OPERAND_COUNT);
}

static bool loads_segment(const ZydisDecodedInstruction *decoded)
{
	const unsigned move_to_segment = 0x8e, pop_fs = 0xa1, pop_gs = 0xa9, fs = 4;
	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return decoded->opcode == pop_fs || decoded->opcode == pop_gs;
	return decoded->opcode == move_to_segment && decoded->raw.modrm.reg >= fs;
}

/// Returns why the instruction cannot be translated, or NULL if it can.
static const char *refusal_of(const ZydisDecodedInstruction *decoded)
{
	const char *uses_gs = "hotseat keeps its counters behind the gs segment";
	const char *far = "it may leave 64-bit code";
	const char *legacy = "it is a 32-bit system call";
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS)
		return uses_gs;
	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return far;
	if (decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	    (decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !decoded->raw.rex.W)
		return "processors disagree on a branch with a 16-bit operand";
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
	case ZYDIS_MNEMONIC_LGS:
		return uses_gs;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_POP:
		return loads_segment(decoded) ? "it loads fs or gs with a selector" : NULL;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return far;
	case ZYDIS_MNEMONIC_SYSENTER:
		return legacy;
	case ZYDIS_MNEMONIC_INT:
		return (uint8_t)decoded->raw.imm[0].value.u == LEGACY_SYSCALL_VECTOR ? legacy
										     : NULL;
	case ZYDIS_MNEMONIC_XBEGIN:
		return "an aborted transaction would undo its own counts";
	case ZYDIS_MNEMONIC_ENCLU:
		return "the code in an enclave cannot be read";
	default:
		return NULL;
	}
}

/// No program rewrites its next instruction by way of the stack pointer.
static bool may_write_code(const struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	decode_operands(instruction, operands);
	for (size_t i = 0; i < instruction->decoded.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.base != ZYDIS_REGISTER_RSP &&
		    (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return true;
	return false;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	if (refusal_of(decoded))
		return INSTRUCTION_REFUSED;
	bool is_direct = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_JRCXZ:
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_LOOP:
	case ZYDIS_MNEMONIC_LOOPE:
	case ZYDIS_MNEMONIC_LOOPNE:
		return INSTRUCTION_SHORT_BRANCH;
	case ZYDIS_MNEMONIC_SYSCALL:
		return INSTRUCTION_SYSCALL;
	case ZYDIS_MNEMONIC_CPUID:
		return INSTRUCTION_CPUID;
	case ZYDIS_MNEMONIC_XGETBV:
		return INSTRUCTION_XGETBV;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return INSTRUCTION_LAST;
	default:
		break;
	}
	// Knights Corner's mask branches, which Zydis knows, are on no processor that runs this.
	if (is_direct)
		return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
			       ? INSTRUCTION_BRANCH
			       : INSTRUCTION_UNDEFINED;
	if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && (decoded->attributes & ANY_REPEAT))
		return INSTRUCTION_REPEAT;
	return INSTRUCTION_PLAIN;
}

/// Whether bytes that Zydis rejects are in the opcode maps to which processors keep adding.
static bool may_be_new(const struct instruction *instruction)
{
	static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					   0x66, 0x67, 0xf0, 0xf2, 0xf3};
	static const uint8_t escapes[] = {0x0f, 0x62, 0xc4, 0xc5, 0xd5};
	for (size_t i = 0; i < instruction->available; i++) {
		uint8_t byte = instruction->bytes[i];
		bool is_rex = (byte & 0xf0) == 0x40;
		if (!is_rex && !memchr(prefixes, byte, sizeof(prefixes)))
			return memchr(escapes, byte, sizeof(escapes));
	}
	return false;
}

/// Sets `kind` by the instruction alone. It must end by `limit`.
static void decode_within(uint64_t limit, struct instruction *out)
{
	uint64_t left = limit - out->address;
	out->available = left < sizeof(out->bytes) ? (uint8_t)left : sizeof(out->bytes);
	memcpy(out->bytes, (const void *)out->address, out->available);
	if (shapes_recall(out))
		return;
	ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, &out->context, out->bytes,
							  out->available, &out->decoded);
	if (ZYAN_SUCCESS(status)) {
		out->kind = kind_of(&out->decoded);
		shapes_remember(out);
	} else if (status == ZYDIS_STATUS_NO_MORE_DATA) {
		out->kind = INSTRUCTION_NOT_EXECUTABLE;
	} else if (status != ZYDIS_STATUS_ILLEGAL_LOCK && may_be_new(out)) {
		out->kind = INSTRUCTION_UNKNOWN;
	} else {
		out->kind = INSTRUCTION_UNDEFINED;
	}
}

void decode_instruction(const struct origin *origin, uint64_t address, struct instruction *out)
{
	out->address = address;
	decode_within(origin->region.end, out);
	struct code_region next;
	if (out->kind == INSTRUCTION_NOT_EXECUTABLE && code_region_find(origin->region.end, &next))
		decode_within(next.end, out);
	if (out->kind == INSTRUCTION_PLAIN && origin->region.may_change && may_write_code(out))
		out->kind = INSTRUCTION_LAST;
}

enum stack_effect instruction_stack_effect(const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	const unsigned load = 0x8b, store = 0x89, pop_rsp = 0x5c;
	unsigned reg = decoded->raw.modrm.reg | decoded->raw.rex.R << 3;
	unsigned rm = decoded->raw.modrm.rm | decoded->raw.rex.B << 3;
	bool has_memory = decoded->raw.modrm.mod != MOD_REGISTER;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_LEAVE:
		return STACK_RESTORED;
	case ZYDIS_MNEMONIC_LEA:
		return reg == GUEST_RSP && rm == GUEST_RBP ? STACK_RESTORED : STACK_KEPT;
	case ZYDIS_MNEMONIC_POP:
		return decoded->opcode == pop_rsp && !decoded->raw.rex.B ? STACK_FROM_MEMORY
									 : STACK_KEPT;
	case ZYDIS_MNEMONIC_XCHG:
		return reg == GUEST_RSP || (!has_memory && rm == GUEST_RSP) ? STACK_FROM_MEMORY
									    : STACK_KEPT;
	case ZYDIS_MNEMONIC_MOV:
		if (decoded->opcode == store && !has_memory && rm == GUEST_RSP)
			return reg == GUEST_RBP ? STACK_RESTORED : STACK_FROM_REGISTER;
		if (decoded->opcode != load || reg != GUEST_RSP)
			return STACK_KEPT;
		if (rm == GUEST_RBP && decoded->raw.modrm.mod != 0)
			return STACK_RESTORED;
		return has_memory ? STACK_FROM_MEMORY : STACK_FROM_REGISTER;
	default:
		return STACK_KEPT;
	}
}

void decode_refuse(const struct origin *origin, const struct instruction *instruction)
{
	char place[PATH_MAX];
	origin_describe(origin, instruction->address, place, sizeof(place));
	if (instruction->kind == INSTRUCTION_UNKNOWN) {
		char hex[sizeof(" 00") * ZYDIS_MAX_INSTRUCTION_LENGTH] = "";
		char *end = hex;
		for (size_t i = 0; i < instruction->available; i++)
			end += sprintf(end, " %02x", instruction->bytes[i]);
		engine_refuse(
			"cannot count the unknown instruction that starts the bytes%s at 0x%lx "
			"(%s): build the program with -march=x86-64-v3",
			hex, instruction->address, place);
	}
	ZydisDisassembledInstruction text;
	ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, instruction->address, instruction->bytes,
			    instruction->available, &text);
	engine_refuse("cannot count `%s` at 0x%lx (%s): %s", text.text, instruction->address, place,
		      refusal_of(&instruction->decoded));
}
