#include "object_code.h"

#include <Zydis/Zydis.h>
#include <unistd.h>

#include "symbols/loose_name.h"

/// A 32-bit displacement counts from its own end.
enum {
	DISPLACEMENT_BYTES = 4
};

/// One spelling for the variants of a constructor, which compilers choose among differently.
static char *external_key(const char *symbol)
{
	char *key = loose_name(symbol, NULL, LOOSE_SIGNATURE);
	return key ? key : string_copy(symbol);
}

/// The function that holds an offset in a section, or NO_INDEX.
static uint32_t function_at(const struct function_table *table, uint32_t section, uint64_t offset)
{
	size_t low = 0;
	size_t high = table->pieces.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct code_piece *piece = &table->pieces.items[middle];
		if (piece->section < section ||
		    (piece->section == section && piece->elf_vaddr <= offset))
			low = middle + 1;
		else
			high = middle;
	}
	const struct code_piece *piece = low ? &table->pieces.items[low - 1] : NULL;
	return piece && piece->section == section && offset - piece->elf_vaddr < piece->size_bytes
		       ? piece->function
		       : NO_INDEX;
}

static void add_reference(struct object_code *object, uint32_t from, uint32_t to)
{
	if (to != NO_INDEX)
		index_map_put(&object->references, index_pair(from, to), 0);
}

/// Calls within one section are resolved by the assembler, and leave no relocation.
static void scan_branches(struct object_code *object, const ZydisDecoder *decoder,
			  const struct code_piece *piece)
{
	Elf_Data *data =
		elf_getdata(elf_getscn(elf_file_handle(object->file), piece->section), NULL);
	if (!data || !data->d_buf || piece->elf_vaddr > data->d_size ||
	    piece->size_bytes > data->d_size - piece->elf_vaddr)
		return;

	uint64_t end = piece->elf_vaddr + piece->size_bytes;
	for (uint64_t offset = piece->elf_vaddr; offset < end;) {
		ZydisDecodedInstruction instruction;
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, NULL,
							      (const uint8_t *)data->d_buf + offset,
							      end - offset, &instruction))) {
			offset++;
			continue;
		}
		offset += instruction.length;
		// A displacement of zero waits for a relocation, unless the callee comes next.
		// Taking it for a call at worst leaves a call in the IR that the object does not
		// have.
		if (instruction.raw.imm[0].is_relative)
			add_reference(object, piece->function,
				      function_at(object->table, piece->section,
						  offset + instruction.raw.imm[0].value.s));
	}
}

/// An object's symbol table.
struct symbols {
	Elf_Data *entries;
	Elf_Data *large_indices;
	size_t names_section;
	/// From the index of an undefined symbol to its index in the object's externals.
	struct index_map externals;
};

static void read_symbols(struct object_code *object, struct symbols *out)
{
	Elf *elf = elf_file_handle(object->file);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB_SHNDX)
			out->large_indices = elf_getdata(section, NULL);
		if (header.sh_type == SHT_SYMTAB) {
			out->entries = elf_getdata(section, NULL);
			out->names_section = header.sh_link;
		}
	}
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(out->entries, i, &symbol); i++) {
		const char *name = elf_strptr(elf, out->names_section, symbol.st_name);
		if (!name || symbol.st_shndx != SHN_UNDEF)
			continue;
		AUTO(memory_release) char *key = external_key(name);
		index_map_put(&out->externals, i, string_table_intern(&object->externals, key));
	}
}

static void add_relocation(struct object_code *object, const struct symbols *symbols, uint32_t from,
			   const GElf_Rela *relocation)
{
	uint32_t symbol_index = GELF_R_SYM(relocation->r_info);
	uint32_t external = index_map_get(&symbols->externals, symbol_index);
	if (external != NO_INDEX) {
		index_map_put(&object->external_references, index_pair(from, external), 0);
		return;
	}

	GElf_Sym symbol;
	Elf32_Word large_index = 0;
	if (!gelf_getsymshndx(symbols->entries, symbols->large_indices, (int)symbol_index, &symbol,
			      &large_index))
		return;
	uint64_t offset = symbol.st_value;
	if (GELF_ST_TYPE(symbol.st_info) == STT_SECTION) {
		uint32_t type = GELF_R_TYPE(relocation->r_info);
		bool relative = type == R_X86_64_PC32 || type == R_X86_64_PLT32;
		offset += relocation->r_addend + (relative ? DISPLACEMENT_BYTES : 0);
	}
	uint32_t section = symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx;
	add_reference(object, from, function_at(object->table, section, offset));
}

static void scan_relocations(struct object_code *object)
{
	struct symbols symbols = {0};
	read_symbols(object, &symbols);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf_file_handle(object->file), section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			uint32_t from =
				function_at(object->table, header.sh_info, relocation.r_offset);
			if (from != NO_INDEX)
				add_relocation(object, &symbols, from, &relocation);
		}
	}
	index_map_release(&symbols.externals);
}

struct error *object_code_open(const char *path, struct object_code **out)
{
	*out = NULL;
	if (access(path, R_OK) != 0)
		return error_errno("cannot read %s", path);

	AUTO(object_code_release) struct object_code *object = memory_new(1, sizeof(*object));
	// What does not open as ELF is the bitcode of clang -flto.
	AUTO(error_release) struct error *not_elf = elf_file_open(path, &object->file);
	if (not_elf || elf_file_header(object->file)->e_type != ET_REL)
		return NULL;
	object->table = function_table_new(object->file);
	if (object->table->functions.count == 0)
		return NULL;

	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	VEC_FOREACH(piece, &object->table->pieces)
		scan_branches(object, &decoder, piece);
	scan_relocations(object);
	*out = TAKE(object);
	return NULL;
}

void object_code_close(struct object_code *object)
{
	function_table_release(&object->table);
	elf_file_release(&object->file);
	index_map_release(&object->references);
	string_table_release(&object->externals);
	index_map_release(&object->external_references);
	free(object);
}

bool object_code_refers_to(const struct object_code *object, uint32_t from, uint32_t to)
{
	return index_map_get(&object->references, index_pair(from, to)) != NO_INDEX;
}

static uint32_t find_external(const struct object_code *object, const char *symbol)
{
	AUTO(memory_release) char *key = external_key(symbol);
	return string_table_find(&object->externals, key);
}

bool object_code_refers_to_external(const struct object_code *object, uint32_t from,
				    const char *symbol)
{
	return index_map_get(&object->external_references,
			     index_pair(from, find_external(object, symbol))) != NO_INDEX;
}

bool object_code_imports(const struct object_code *object, const char *symbol)
{
	return find_external(object, symbol) != NO_INDEX;
}
