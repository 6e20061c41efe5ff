#include "symbols/machine_code.h"

#include "symbols/unwinder.h"

enum {
	LONGEST_TEXT_BYTES = 256
};

static enum control_flow classify(const struct machine_instruction *instruction)
{
	switch (instruction->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		return instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
			       ? FLOW_JUMP
			       : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return instruction->decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH
										    : FLOW_NEXT;
	}
}

bool machine_bytes_decode(const uint8_t *bytes, size_t size, uint64_t address,
			  struct machine_instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&decoder, bytes, size, &out->decoded, out->operands)))
		return false;
	out->flow = classify(out);
	out->next_vaddr = address + out->decoded.length;
	if (out->flow == FLOW_NEXT || out->decoded.operand_count_visible == 0 ||
	    ZYAN_FAILED(ZydisCalcAbsoluteAddress(&out->decoded, &out->operands[0], address,
						 &out->target_vaddr)))
		out->target_vaddr = 0;
	return true;
}

bool machine_code_decode(const struct elf_file *file, uint64_t elf_vaddr,
			 struct machine_instruction *out)
{
	struct cursor code;
	return elf_file_code(file, elf_vaddr, &code) &&
	       machine_bytes_decode(code.bytes, code.size, elf_vaddr, out);
}

char *machine_bytes_format(const uint8_t *bytes, size_t size, uint64_t address)
{
	ZydisFormatter formatter;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	struct machine_instruction instruction;
	char text[LONGEST_TEXT_BYTES];
	if (!machine_bytes_decode(bytes, size, address, &instruction) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(
		    &formatter, &instruction.decoded, instruction.operands,
		    instruction.decoded.operand_count_visible, text, sizeof(text), address, NULL)))
		return NULL;
	return string_copy(text);
}

bool machine_code_matches(const struct elf_file *file, uint64_t elf_vaddr, const void *bytes,
			  size_t size)
{
	struct cursor code;
	return elf_file_code(file, elf_vaddr, &code) && code.size >= size &&
	       memcmp(code.bytes, bytes, size) == 0;
}

uint64_t machine_code_skip_landing(const struct elf_file *file, uint64_t elf_vaddr)
{
	static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
	return machine_code_matches(file, elf_vaddr, endbr64, sizeof(endbr64))
		       ? elf_vaddr + sizeof(endbr64)
		       : elf_vaddr;
}

bool machine_bytes_end_with_call(const uint8_t *bytes, size_t size)
{
	// The lengths that a call has without its prefixes, the most common first.
	static const uint8_t lengths[] = {5, 2, 6, 3, 4, LONGEST_CALL_BYTES};
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t i = 0; i < ARRAY_LENGTH(lengths); i++) {
		ZydisDecodedInstruction last;
		if (lengths[i] <= size &&
		    ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			    &decoder, NULL, bytes + size - lengths[i], lengths[i], &last)) &&
		    last.mnemonic == ZYDIS_MNEMONIC_CALL && last.length == lengths[i])
			return true;
	}
	return false;
}

bool machine_code_follows_call(const struct elf_file *file, uint64_t elf_vaddr)
{
	// Less comes before an address near the start of a segment.
	struct cursor code;
	for (size_t size = LONGEST_CALL_BYTES; size > 0; size--)
		if (elf_file_code(file, elf_vaddr - size, &code) && code.size >= size)
			return machine_bytes_end_with_call(code.bytes, size);
	return false;
}

uint8_t machine_register_number(ZydisRegister name)
{
	static const uint8_t first_eight[] = {UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
					      UNWIND_RSP, UNWIND_RBP, UNWIND_RSI, UNWIND_RDI};
	if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
		return NOT_A_REGISTER;
	uint8_t encoding = (uint8_t)(name - ZYDIS_REGISTER_RAX);
	return encoding < ARRAY_LENGTH(first_eight) ? first_eight[encoding] : encoding;
}

uint8_t machine_operand_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? machine_register_number(operand->reg.value)
		       : NOT_A_REGISTER;
}

const ZydisDecodedOperand *machine_memory_operand(const struct machine_instruction *instruction)
{
	for (size_t i = 0; i < instruction->decoded.operand_count_visible; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			return &instruction->operands[i];
	return NULL;
}

uint32_t machine_instruction_writes(const struct machine_instruction *instruction)
{
	uint32_t written = 0;
	for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		uint8_t number = machine_register_number(ZydisRegisterGetLargestEnclosing(
			ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
		if (number != NOT_A_REGISTER)
			written |= 1U << number;
	}
	return written;
}
