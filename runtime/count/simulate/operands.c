#include "simulate/operands.h"

#include <limits.h>

#include "thread.h"

enum {
	/// What XSAVE and its like store, with the x87, SSE and AVX registers.
	VECTOR_STATE_BYTES = 832,
	/// FXSAVE leaves the rest of its 512 bytes alone.
	LEGACY_STATE_BYTES = 416,
};

static int general_register(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
								    : NO_REGISTER;
}

static bool is_hint(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_MPX:
		return true;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static uint32_t size_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
	if (decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
	    decoded->meta.category == ZYDIS_CATEGORY_XSAVEOPT)
		return VECTOR_STATE_BYTES;
	if (decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE ||
	    decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE64)
		return LEGACY_STATE_BYTES;
	return operand->size >= CHAR_BIT ? operand->size / CHAR_BIT : 1;
}

static unsigned vector_bytes(ZydisRegister reg)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / CHAR_BIT;
}

static void describe_indices(const ZydisDecodedInstruction *decoded, ZydisRegister vector,
			     struct memory_operand *out)
{
	// The opcodes of gathers and scatters are even for 32-bit indices, and odd for 64-bit ones.
	out->index_bytes = decoded->opcode % 2 ? sizeof(uint64_t) : sizeof(uint32_t);
	out->index_vector = vector;
	unsigned index_count = vector_bytes(vector) / out->index_bytes;
	unsigned element_count = decoded->avx.vector_length / CHAR_BIT / out->size_bytes;
	out->index_count = index_count < element_count ? index_count : element_count;
}

static struct memory_operand describe(const ZydisDecodedInstruction *decoded,
				      const ZydisDecodedOperand *operand, uint64_t address)
{
	bool is_implied = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	struct memory_operand found = {
		.base = general_register(operand->mem.base),
		.index = general_register(operand->mem.index),
		.scale = operand->mem.scale,
		.displacement = operand->mem.disp.value,
		.is_in_fs = operand->mem.segment == ZYDIS_REGISTER_FS,
		.size_bytes = size_of(decoded, operand),
		.is_write = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
	};
	bool is_on_stack = is_implied && (found.base == GUEST_RSP || found.base == GUEST_RBP);
	found.has_32_bit_address = decoded->address_width == 32 && !is_on_stack;
	if (ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP)
		found.displacement += (int64_t)(address + decoded->length);
	if (is_on_stack && found.is_write)
		found.displacement -= found.size_bytes;
	// The destination of a pop is worked out after the stack pointer has moved.
	if (decoded->mnemonic == ZYDIS_MNEMONIC_POP && !is_implied && found.base == GUEST_RSP)
		found.displacement += found.size_bytes;
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		describe_indices(decoded, operand->mem.index, &found);
	return found;
}

unsigned memory_operands_find(const ZydisDecodedInstruction *decoded,
			      const ZydisDecodedOperand *operands, uint64_t address,
			      struct memory_operand out[MOST_MEMORY_OPERANDS])
{
	if (is_hint(decoded))
		return 0;
	unsigned count = 0;
	for (unsigned i = 0; i < decoded->operand_count && count < MOST_MEMORY_OPERANDS; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].actions)
			out[count++] = describe(decoded, &operands[i], address);
	if (count == MOST_MEMORY_OPERANDS && out[0].is_write) {
		struct memory_operand write = out[0];
		out[0] = out[1];
		out[1] = write;
	}
	return count;
}

unsigned registers_written(const ZydisDecodedInstruction *decoded,
			   const ZydisDecodedOperand *operands)
{
	unsigned written = 0;
	// Zydis leaves these out for `cmps` and `scas`.
	if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
		written = 1U << GUEST_RSI | 1U << GUEST_RDI;
	for (unsigned i = 0; i < decoded->operand_count; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		int reg = general_register(operands[i].reg.value);
		if (reg != NO_REGISTER)
			written |= 1U << reg;
	}
	return written;
}

int stack_step(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
	int width_bytes = decoded->operand_width / CHAR_BIT;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return -width_bytes;
	if (decoded->mnemonic != ZYDIS_MNEMONIC_POP)
		return 0;
	bool pops_stack_pointer = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				  general_register(operands[0].reg.value) == GUEST_RSP;
	return pops_stack_pointer ? 0 : width_bytes;
}
