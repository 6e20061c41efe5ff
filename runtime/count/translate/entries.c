#include "translate/entries.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "translate/file_view.h"

#define DEBUG_FOLDER "/usr/lib/debug/.build-id/"

enum {
	LONGEST_BUILD_ID = 64
};

struct elf {
	const uint8_t *bytes;
	size_t size_bytes;
	/// Zeroed unless the file is ELF.
	Elf64_Ehdr header;
};

static bool elf_holds(const struct elf *elf, uint64_t offset, uint64_t size_bytes)
{
	return offset <= elf->size_bytes && size_bytes <= elf->size_bytes - offset;
}

static bool elf_copy(const struct elf *elf, uint64_t offset, void *out, size_t size_bytes)
{
	if (!elf_holds(elf, offset, size_bytes))
		return false;
	memcpy(out, elf->bytes + offset, size_bytes);
	return true;
}

static struct elf elf_of(const uint8_t *bytes, size_t size_bytes)
{
	struct elf elf = {.bytes = bytes, .size_bytes = size_bytes};
	if (size_bytes >= sizeof(elf.header) && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
	    bytes[EI_CLASS] == ELFCLASS64)
		memcpy(&elf.header, bytes, sizeof(elf.header));
	return elf;
}

/// Returns an empty section in place of one that is not in the file.
static Elf64_Shdr elf_section(const struct elf *elf, size_t index)
{
	Elf64_Shdr section;
	if (index < elf->header.e_shnum &&
	    elf_copy(elf, elf->header.e_shoff + index * sizeof(section), &section,
		     sizeof(section)) &&
	    elf_holds(elf, section.sh_offset, section.sh_size))
		return section;
	return (Elf64_Shdr){0};
}

static Elf64_Shdr elf_section_named(const struct elf *elf, const char *name)
{
	Elf64_Shdr names = elf_section(elf, elf->header.e_shstrndx);
	size_t name_bytes = strlen(name) + 1;
	for (size_t i = 0; i < elf->header.e_shnum; i++) {
		Elf64_Shdr section = elf_section(elf, i);
		if (section.sh_name + name_bytes <= names.sh_size &&
		    memcmp(elf->bytes + names.sh_offset + section.sh_name, name, name_bytes) == 0)
			return section;
	}
	return (Elf64_Shdr){0};
}

static void mark_functions(const struct elf *elf, const Elf64_Shdr *text, uint8_t *bits)
{
	for (size_t i = 0; i < elf->header.e_shnum; i++) {
		Elf64_Shdr table = elf_section(elf, i);
		if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
			continue;
		for (size_t k = 0; k < table.sh_size / sizeof(Elf64_Sym); k++) {
			Elf64_Sym symbol;
			memcpy(&symbol, elf->bytes + table.sh_offset + k * sizeof(symbol),
			       sizeof(symbol));
			unsigned type = ELF64_ST_TYPE(symbol.st_info);
			uint64_t place = symbol.st_value - text->sh_addr;
			if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_size > 0 &&
			    place < text->sh_size)
				bits[place / CHAR_BIT] |= 1 << place % CHAR_BIT;
		}
	}
}

static struct file_view open_debug_file(const struct elf *elf)
{
	Elf64_Shdr section = elf_section_named(elf, ".note.gnu.build-id");
	Elf64_Nhdr note;
	uint8_t id[LONGEST_BUILD_ID];
	if (!section.sh_size || !elf_copy(elf, section.sh_offset, &note, sizeof(note)) ||
	    note.n_descsz > sizeof(id) ||
	    !elf_copy(elf, section.sh_offset + sizeof(note) + sizeof("GNU"), id, note.n_descsz))
		return (struct file_view){0};
	char path[sizeof(DEBUG_FOLDER "/.debug") + 2 * sizeof(id)];
	char *end = stpcpy(path, DEBUG_FOLDER);
	for (size_t i = 0; i < note.n_descsz; i++)
		end += sprintf(end, i == 0 ? "%02x/" : "%02x", id[i]);
	memcpy(end, ".debug", sizeof(".debug"));
	return file_view_open(path);
}

static struct offset_range range_of(Elf64_Shdr section)
{
	return (struct offset_range){section.sh_offset, section.sh_offset + section.sh_size};
}

struct entries entries_read(const uint8_t *file, size_t size_bytes)
{
	struct elf elf = elf_of(file, size_bytes);
	Elf64_Shdr text = elf_section_named(&elf, ".text");
	uint8_t *bits = text.sh_size ? calloc(text.sh_size / CHAR_BIT + 1, 1) : NULL;
	if (!bits)
		return (struct entries){0};
	mark_functions(&elf, &text, bits);
	struct file_view view = open_debug_file(&elf);
	struct elf debug = elf_of(view.bytes, view.size_bytes);
	mark_functions(&debug, &text, bits);
	file_view_close(view);
	return (struct entries){
		.text = range_of(text),
		.plt = range_of(elf_section_named(&elf, ".plt")),
		.bits = bits,
	};
}

bool entries_has(const struct entries *entries, uint64_t file_offset)
{
	uint64_t place = file_offset - entries->text.start;
	return offset_range_has(entries->text, file_offset) &&
	       entries->bits[place / CHAR_BIT] >> place % CHAR_BIT & 1;
}
