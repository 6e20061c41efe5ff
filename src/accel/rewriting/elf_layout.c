#include "accel/rewriting/elf_layout.h"

#include <xxhash.h>

static struct cursor part_of_file(const struct elf_layout *layout, uint64_t offset, uint64_t size)
{
	struct cursor in = layout->bytes;
	struct cursor part;
	return cursor_seek(&in, offset) && cursor_slice(&in, size, &part) ? part
									  : cursor_over(NULL, 0);
}

static const char *string_at(const struct elf_layout *layout, size_t section, uint64_t offset)
{
	const struct layout_section *table = elf_layout_section(layout, section);
	struct cursor in = table ? table->contents : cursor_over(NULL, 0);
	const char *text;
	return cursor_seek(&in, offset) && cursor_string(&in, &text) ? text : "";
}

static void read_sections(struct elf_layout *layout)
{
	Elf *elf = elf_file_handle(layout->file);
	struct layout_section section = {0};
	while (gelf_getshdr(elf_getscn(elf, layout->sections.count), &section.header)) {
		uint64_t size = section.header.sh_type == SHT_NOBITS ? 0 : section.header.sh_size;
		section.contents = part_of_file(layout, section.header.sh_offset, size);
		VEC_PUSH(&layout->sections, section);
	}
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	VEC_FOREACH(named, &layout->sections)
		named->name = string_at(layout, names, named->header.sh_name);
}

static void read_symbols(struct elf_layout *layout)
{
	VEC_FOREACH(section, &layout->sections) {
		if (section->header.sh_type != SHT_SYMTAB)
			continue;
		struct cursor in = section->contents;
		for (GElf_Sym entry; cursor_copy(&in, sizeof(entry), &entry);) {
			const char *name =
				string_at(layout, section->header.sh_link, entry.st_name);
			VEC_PUSH(&layout->symbols, (struct layout_symbol){name, entry});
		}
		return;
	}
}

void elf_layout_read(const struct elf_file *file, struct elf_layout *out)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(elf_file_handle(file), &size);
	*out = (struct elf_layout){
		.file = file, .bytes = cursor_over(bytes, size), .start_elf_vaddr = UINT64_MAX};
	read_sections(out);
	read_symbols(out);

	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (segment.p_vaddr < out->start_elf_vaddr)
			out->start_elf_vaddr = segment.p_vaddr;
		if (segment.p_vaddr + segment.p_memsz > out->end_elf_vaddr)
			out->end_elf_vaddr = segment.p_vaddr + segment.p_memsz;
	}
}

void elf_layout_release(struct elf_layout *layout)
{
	vec_release(&layout->sections);
	vec_release(&layout->symbols);
}

const struct layout_section *elf_layout_section(const struct elf_layout *layout, size_t index)
{
	return index > 0 && index < layout->sections.count ? &layout->sections.items[index] : NULL;
}

const struct layout_section *elf_layout_find_section(const struct elf_layout *layout,
						     const char *name)
{
	VEC_FOREACH(section, &layout->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

bool elf_layout_defines(const struct elf_layout *layout, const char *symbol)
{
	VEC_FOREACH(candidate, &layout->symbols)
		if (candidate->entry.st_shndx != SHN_UNDEF && strcmp(candidate->name, symbol) == 0)
			return true;
	return false;
}

bool elf_layout_is_code_symbol(const struct elf_layout *layout, const struct layout_symbol *symbol)
{
	const struct layout_section *section = elf_layout_section(layout, symbol->entry.st_shndx);
	return section && layout_section_is_code(section) && *symbol->name &&
	       GELF_ST_TYPE(symbol->entry.st_info) != STT_SECTION &&
	       symbol->entry.st_value - section->header.sh_addr < section->contents.size;
}

uint64_t elf_layout_identity(const struct elf_layout *layout)
{
	uint64_t hash = 0;
	VEC_FOREACH(section, &layout->sections)
		if (section->header.sh_flags & SHF_ALLOC)
			hash = XXH3_64bits_withSeed(section->contents.bytes, section->contents.size,
						    hash + section->header.sh_addr);
	return hash;
}
