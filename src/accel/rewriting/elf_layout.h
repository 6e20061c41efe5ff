/// The sections and symbols of a linked file, as rewriting needs them.
#pragma once

#include "base/vec.h"
#include "symbols/elf_file.h"

/// What -fpatchable-function-entry lists its NOPs in.
#define PATCH_POINTS_SECTION "__patchable_function_entries"

struct layout_section {
	const char *name;
	GElf_Shdr header;
	/// Empty if the file holds none, or is cut short.
	struct cursor contents;
};

struct layout_symbol {
	const char *name;
	GElf_Sym entry;
};

/// It borrows from the file. Both lists are indexed as in the file.
struct elf_layout {
	const struct elf_file *file;
	struct cursor bytes;
	VEC(struct layout_section) sections;
	VEC(struct layout_symbol) symbols;
	/// What the loaded segments span.
	uint64_t start_elf_vaddr;
	uint64_t end_elf_vaddr;
};

void elf_layout_read(const struct elf_file *file, struct elf_layout *out);
void elf_layout_release(struct elf_layout *layout);

static inline bool elf_layout_is_pie(const struct elf_layout *layout)
{
	return elf_file_header(layout->file)->e_type == ET_DYN;
}

static inline bool layout_section_is_code(const struct layout_section *section)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR;
}

/// NULL for an index that names no section.
const struct layout_section *elf_layout_section(const struct elf_layout *layout, size_t index);
const struct layout_section *elf_layout_find_section(const struct elf_layout *layout,
						     const char *name);
bool elf_layout_defines(const struct elf_layout *layout, const char *symbol);
/// True if the symbol names a place in a section of code.
bool elf_layout_is_code_symbol(const struct elf_layout *layout, const struct layout_symbol *symbol);
/// Tells one build from another by all that it loads, since not every file has a build id.
uint64_t elf_layout_identity(const struct elf_layout *layout);
