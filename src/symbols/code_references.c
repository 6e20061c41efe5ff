#include "symbols/code_references.h"

#include <Zydis/Zydis.h>
#include <limits.h>

#include "symbols/plt.h"

enum {
	/// A 32-bit displacement counts from its own end.
	DISPLACEMENT_BYTES = 4,
	/// ModRM's r/m field for an address relative to the instruction pointer.
	MODRM_RIP_RELATIVE = 5,
};

struct scan {
	const struct elf_file *file;
	const struct function_table *table;
	const bool *wanted;
	code_reference_list *out;
	bool is_object;
	ZydisDecoder decoder;

	/// The symbols that relocations name: all of an object's, or a linked file's dynamic ones.
	Elf_Data *symbols;
	Elf_Data *large_indices;
	size_t symbols_section;
	size_t names_section;
	/// In a linked file, from the address of a GOT entry to its symbol.
	struct index_map slots;
};

static uint32_t function_at(const struct scan *scan, uint32_t section, uint64_t elf_vaddr)
{
	const struct function_table *table = scan->table;
	if (!scan->is_object) {
		const struct code_piece *piece = function_table_piece_at(table, elf_vaddr);
		return piece ? piece->function : NO_INDEX;
	}

	size_t low = 0;
	size_t high = table->pieces.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct code_piece *piece = &table->pieces.items[middle];
		if (piece->section < section ||
		    (piece->section == section && piece->elf_vaddr <= elf_vaddr))
			low = middle + 1;
		else
			high = middle;
	}
	const struct code_piece *piece = low ? &table->pieces.items[low - 1] : NULL;
	return piece && piece->section == section &&
			       elf_vaddr - piece->elf_vaddr < piece->size_bytes
		       ? piece->function
		       : NO_INDEX;
}

static bool is_wanted(const struct scan *scan, uint32_t function)
{
	return function != NO_INDEX && (!scan->wanted || scan->wanted[function]);
}

/// Returns false if no function is at that place.
static bool add_place(struct scan *scan, uint32_t from, uint32_t section, uint64_t elf_vaddr)
{
	uint32_t to = function_at(scan, section, elf_vaddr);
	if (to != NO_INDEX && to != from)
		VEC_PUSH(scan->out, (struct code_reference){.from = from, .to = to});
	return to != NO_INDEX;
}

/// `section_offset` applies if the symbol stands for a section.
static void add_symbol(struct scan *scan, uint32_t from, uint32_t index, int64_t section_offset)
{
	GElf_Sym symbol;
	Elf32_Word large_index = 0;
	if (index == NO_INDEX || !gelf_getsymshndx(scan->symbols, scan->large_indices, (int)index,
						   &symbol, &large_index))
		return;
	if (symbol.st_shndx == SHN_UNDEF) {
		const char *name = elf_strptr(elf_file_handle(scan->file), scan->names_section,
					      symbol.st_name);
		if (name && *name)
			VEC_PUSH(scan->out, (struct code_reference){from, NO_INDEX, name});
		return;
	}
	bool is_section = GELF_ST_TYPE(symbol.st_info) == STT_SECTION;
	add_place(scan, from, symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx,
		  symbol.st_value + (is_section ? section_offset : 0));
}

static void read_relocation(struct scan *scan, uint32_t section, const GElf_Rela *relocation)
{
	uint32_t symbol = GELF_R_SYM(relocation->r_info);
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	if (!scan->is_object) {
		if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && symbol != NO_INDEX)
			index_map_put(&scan->slots, relocation->r_offset, symbol);
		return;
	}
	uint32_t from = function_at(scan, section, relocation->r_offset);
	bool is_relative = type == R_X86_64_PC32 || type == R_X86_64_PLT32;
	if (is_wanted(scan, from))
		add_symbol(scan, from, symbol,
			   (int64_t)((uint64_t)relocation->r_addend +
				     (is_relative ? DISPLACEMENT_BYTES : 0)));
}

static void read_relocations(struct scan *scan)
{
	Elf *elf = elf_file_handle(scan->file);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB_SHNDX && scan->is_object)
			scan->large_indices = elf_getdata(section, NULL);
		if (header.sh_type == (scan->is_object ? SHT_SYMTAB : SHT_DYNSYM)) {
			scan->symbols = elf_getdata(section, NULL);
			scan->symbols_section = elf_ndxscn(section);
			scan->names_section = header.sh_link;
		}
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    header.sh_link != scan->symbols_section)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++)
			read_relocation(scan, header.sh_info, &relocation);
	}
}

/// Leaves the cursor after the instruction, or after one byte that is none.
static bool decode(const struct scan *scan, struct cursor *code, ZydisDecodedInstruction *out)
{
	bool decoded = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
		&scan->decoder, NULL, code->bytes + code->offset, cursor_left(code), out));
	code->offset += decoded ? out->length : 1;
	return decoded;
}

static bool is_rip_relative(const ZydisDecodedInstruction *instruction)
{
	return (instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
	       instruction->raw.modrm.mod == 0 && instruction->raw.modrm.rm == MODRM_RIP_RELATIVE;
}

/// The symbol that the PLT entry at an address jumps to, or NO_INDEX.
static uint32_t plt_symbol(const struct scan *scan, uint64_t elf_vaddr)
{
	uint64_t slot;
	return plt_stub_slot(scan->file, elf_vaddr, &slot) ? index_map_get(&scan->slots, slot)
							   : NO_INDEX;
}

static bool piece_code(const struct scan *scan, const struct code_piece *piece, struct cursor *out)
{
	struct cursor rest;
	if (!scan->is_object)
		return elf_file_code(scan->file, piece->elf_vaddr, &rest) &&
		       cursor_slice(&rest, piece->size_bytes, out);

	Elf_Data *data = elf_getdata(elf_getscn(elf_file_handle(scan->file), piece->section), NULL);
	if (!data || !data->d_buf)
		return false;
	rest = cursor_over(data->d_buf, data->d_size);
	return cursor_slice(&rest, piece->elf_vaddr, out) &&
	       cursor_slice(&rest, piece->size_bytes, out);
}

static void scan_piece(struct scan *scan, const struct code_piece *piece)
{
	struct cursor code;
	if (!piece_code(scan, piece, &code))
		return;
	while (cursor_left(&code) > 0) {
		ZydisDecodedInstruction instruction;
		if (!decode(scan, &code, &instruction))
			continue;
		bool is_branch = instruction.raw.imm[0].is_relative;
		if (!is_branch && !is_rip_relative(&instruction))
			continue;
		int64_t displacement =
			is_branch ? instruction.raw.imm[0].value.s : instruction.raw.disp.value;
		bool is_short = is_branch && instruction.raw.imm[0].size == CHAR_BIT;
		// In an object, a relocation fills that in.
		if (scan->is_object && displacement == 0 && !is_short)
			continue;
		uint64_t target = piece->elf_vaddr + code.offset + displacement;
		if (!add_place(scan, piece->function, piece->section, target) && !scan->is_object)
			add_symbol(scan, piece->function,
				   is_branch ? plt_symbol(scan, target)
					     : index_map_get(&scan->slots, target),
				   0);
	}
}

void code_references_find(const struct elf_file *file, const struct function_table *table,
			  const bool *wanted, code_reference_list *out)
{
	struct scan scan = {
		.file = file,
		.table = table,
		.wanted = wanted,
		.out = out,
		.is_object = elf_file_header(file)->e_type == ET_REL,
	};
	ZydisDecoderInit(&scan.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&scan.decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	read_relocations(&scan);
	VEC_FOREACH(piece, &table->pieces)
		if (is_wanted(&scan, piece->function))
			scan_piece(&scan, piece);
	index_map_release(&scan.slots);
}
