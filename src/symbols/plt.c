#include "symbols/plt.h"

#include <Zydis/Zydis.h>

enum {
	/// The jump of a stub may follow an endbr64, and with mold a move as well.
	STUB_INSTRUCTIONS = 3,
	STUB_BYTES = 16,
	/// Just a jump and padding.
	SHORT_STUB_BYTES = 8,
	/// ModRM's r/m field for an address relative to the instruction pointer.
	MODRM_RIP_RELATIVE = 5,
};

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

bool plt_stub_slot(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *slot)
{
	struct cursor code;
	if (!elf_file_code(file, elf_vaddr, &code))
		return false;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecodedInstruction instruction;
	for (int i = 0; i < STUB_INSTRUCTIONS; i++) {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL,
								code.bytes + code.offset,
								cursor_left(&code), &instruction)))
			return false;
		code.offset += instruction.length;
		if ((instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
		    instruction.raw.modrm.mod == 0 &&
		    instruction.raw.modrm.rm == MODRM_RIP_RELATIVE) {
			*slot = elf_vaddr + code.offset + instruction.raw.disp.value;
			return true;
		}
	}
	return false;
}

/// Linkers do not always give the size of a section's stubs.
static bool has_short_stubs(const struct elf_file *file, const GElf_Shdr *section)
{
	static const uint8_t indirect_jump[] = {0xff, 0x25};
	static const uint8_t padding[] = {0x66, 0x90};
	struct cursor code;
	uint8_t stub[SHORT_STUB_BYTES];
	return section->sh_entsize == SHORT_STUB_BYTES ||
	       (elf_file_code(file, section->sh_addr, &code) &&
		cursor_copy(&code, sizeof(stub), stub) &&
		memcmp(stub, indirect_jump, sizeof(indirect_jump)) == 0 &&
		memcmp(stub + sizeof(stub) - sizeof(padding), padding, sizeof(padding)) == 0);
}

static bool find_stub(struct plt *plt, const struct elf_file *file, uint64_t elf_vaddr,
		      uint64_t *start)
{
	GElf_Shdr header;
	for (size_t i = 0; i < ARRAY_LENGTH(stub_sections) && !plt->has_sections; i++)
		if (elf_file_find_section(file, stub_sections[i], &header))
			VEC_PUSH(&plt->sections, header);
	plt->has_sections = true;

	VEC_FOREACH(section, &plt->sections) {
		if (elf_vaddr - section->sh_addr >= section->sh_size)
			continue;
		uint64_t size = has_short_stubs(file, section) ? SHORT_STUB_BYTES : STUB_BYTES;
		*start = elf_vaddr - (elf_vaddr - section->sh_addr) % size;
		return true;
	}
	return false;
}

static void read_relocations(struct plt *plt, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	GElf_Shdr symbols_header;
	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	Elf_Data *symbol_data = elf_getdata(symbols, NULL);
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		struct plt_target target = {.resolver_vaddr = relocation.r_addend};
		GElf_Sym symbol;
		if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
		    gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol))
			target.symbol = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		if (!target.symbol && type != R_X86_64_IRELATIVE)
			continue;
		index_map_put(&plt->by_slot, relocation.r_offset, (uint32_t)plt->targets.count);
		VEC_PUSH(&plt->targets, target);
	}
}

bool plt_find(struct plt *plt, const struct elf_file *file, uint64_t elf_vaddr,
	      struct plt_target *out)
{
	uint64_t start;
	uint64_t slot;
	if (!find_stub(plt, file, elf_vaddr, &start) || !plt_stub_slot(file, start, &slot))
		return false;

	Elf *elf = elf_file_handle(file);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !plt->is_read && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			read_relocations(plt, elf, section, &header);
	plt->is_read = true;

	uint32_t index = index_map_get(&plt->by_slot, slot);
	if (index != NO_INDEX)
		*out = plt->targets.items[index];
	return index != NO_INDEX;
}

void plt_release(struct plt *plt)
{
	vec_release(&plt->sections);
	vec_release(&plt->targets);
	index_map_release(&plt->by_slot);
}
