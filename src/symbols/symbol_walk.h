/// Goes through a symbol table of an ELF file, whatever its symbols stand for.
#pragma once

#include "symbols/elf_file.h"

struct symbol_walk {
	Elf *elf;
	Elf_Data *symbols;
	size_t strings_section;
	int next;
};

/// `type` is SHT_SYMTAB or SHT_DYNSYM. A file without that table has no symbols.
static inline struct symbol_walk symbol_walk_begin(const struct elf_file *file, uint32_t type)
{
	struct symbol_walk walk = {.elf = elf_file_handle(file)};
	GElf_Shdr header;
	for (Elf_Scn *section = NULL;
	     !walk.symbols && (section = elf_nextscn(walk.elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			walk.symbols = elf_getdata(section, NULL);
			walk.strings_section = header.sh_link;
		}
	}
	return walk;
}

/// Returns the name of the next symbol that the file defines, or NULL at the end.
static inline const char *symbol_walk_next(struct symbol_walk *walk, GElf_Sym *out)
{
	while (walk->symbols && gelf_getsym(walk->symbols, walk->next++, out)) {
		const char *name = elf_strptr(walk->elf, walk->strings_section, out->st_name);
		if (name && out->st_shndx != SHN_UNDEF)
			return name;
	}
	return NULL;
}
