#include "symbols/labels.h"

#include <Zydis/Zydis.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/names.h"

#define VDSO_PREFIX "__vdso_"

enum {
	/// How far code is followed from a label.
	MAX_FOLLOWED_BYTES = 1 << 16,
	/// An endbr64 and a jump.
	MAX_FORWARDER_BYTES = 9,
};

static bool decode_at(const struct elf_file *module, uint64_t elf_vaddr,
		      ZydisDecodedInstruction *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	struct cursor code;
	return elf_file_code(module, elf_vaddr, &code) &&
	       ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, out));
}

/// Returns 0 if the instruction has no fixed target.
static uint64_t branch_target(const ZydisDecodedInstruction *instruction, uint64_t elf_vaddr)
{
	return instruction->raw.imm[0].is_relative
		       ? elf_vaddr + instruction->length + instruction->raw.imm[0].value.s
		       : 0;
}

/// Where a function that is nothing but a jump leads, or 0.
static uint64_t forwarding_target(const struct elf_file *module, uint64_t elf_vaddr)
{
	ZydisDecodedInstruction instruction;
	if (decode_at(module, elf_vaddr, &instruction) &&
	    instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		elf_vaddr += instruction.length;
	return decode_at(module, elf_vaddr, &instruction) &&
			       instruction.mnemonic == ZYDIS_MNEMONIC_JMP
		       ? branch_target(&instruction, elf_vaddr)
		       : 0;
}

static void add_symbol(label_list *labels, const struct elf_file *module, const GElf_Sym *symbol,
		       const char *name)
{
	if (text_starts_with(name, VDSO_PREFIX)) {
		uint64_t body = forwarding_target(module, symbol->st_value);
		if (body)
			VEC_PUSH(labels,
				 (struct label){name + strlen(VDSO_PREFIX), body, 0, false});
	}
	int type = GELF_ST_TYPE(symbol->st_info);
	// A local label with neither type nor size is as a rule a place inside a routine.
	bool is_routine = type == STT_GNU_IFUNC || (type == STT_FUNC && symbol->st_size == 0) ||
			  (type == STT_NOTYPE &&
			   (symbol->st_size > 0 || GELF_ST_BIND(symbol->st_info) != STB_LOCAL));
	if (is_routine)
		VEC_PUSH(labels, (struct label){name, symbol->st_value, symbol->st_size,
						type == STT_GNU_IFUNC});
}

/// Orders by address, and puts the best name for an address last.
static int compare_labels(const void *left_item, const void *right_item)
{
	const struct label *left = left_item;
	const struct label *right = right_item;
	if (left->elf_vaddr != right->elf_vaddr)
		return COMPARE(left->elf_vaddr, right->elf_vaddr);
	if (left->size_bytes != right->size_bytes)
		return COMPARE(left->size_bytes, right->size_bytes);
	int order = COMPARE(symbol_obscurity(right->symbol), symbol_obscurity(left->symbol));
	return order != 0 ? order : strcmp(right->symbol, left->symbol);
}

void labels_read(label_list *labels, const struct elf_file *module, const struct elf_file *holder)
{
	Elf *elf = elf_file_handle(holder);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			GElf_Phdr segment;
			bool is_plain_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
						 symbol.st_size > MAX_FORWARDER_BYTES;
			if (is_plain_function || symbol.st_shndx == SHN_UNDEF ||
			    symbol.st_shndx == SHN_ABS ||
			    !elf_file_code_segment(module, symbol.st_value, &segment))
				continue;
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (name && *name)
				add_symbol(labels, module, &symbol, name);
		}
	}
	VEC_SORT(labels, compare_labels);
}

/// True if the code from `start` goes on to `elf_vaddr`, or has a conditional branch past it.
static bool flow_reaches(const struct elf_file *module, uint64_t start, uint64_t elf_vaddr)
{
	uint64_t furthest_branch = 0;
	ZydisDecodedInstruction instruction;
	for (uint64_t at = start;
	     at - start < MAX_FOLLOWED_BYTES && decode_at(module, at, &instruction);) {
		uint64_t target = branch_target(&instruction, at);
		ZydisInstructionCategory category = instruction.meta.category;
		if (category == ZYDIS_CATEGORY_COND_BR && target > furthest_branch)
			furthest_branch = target;
		at += instruction.length;
		if (at > elf_vaddr)
			return true;
		bool leaves = category == ZYDIS_CATEGORY_RET ||
			      category == ZYDIS_CATEGORY_UNCOND_BR ||
			      instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ||
			      instruction.mnemonic == ZYDIS_MNEMONIC_HLT;
		if (leaves && furthest_branch < at)
			return false;
	}
	return false;
}

const struct label *labels_find(const label_list *labels, const struct elf_file *module,
				struct unwind_table *rules, uint64_t elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(labels, elf_vaddr, elf_vaddr);
	if (count == 0)
		return NULL;

	const struct label *label = &labels->items[count - 1];
	uint64_t start;
	bool is_inside;
	if (label->size_bytes > 0)
		is_inside = elf_vaddr - label->elf_vaddr < label->size_bytes;
	else if (unwind_table_function_start(rules, elf_vaddr, &start) && start >= label->elf_vaddr)
		is_inside = start == label->elf_vaddr;
	else
		is_inside = flow_reaches(module, label->elf_vaddr, elf_vaddr);
	return is_inside ? label : NULL;
}
