/// The debug information of a module, wherever it is kept.
#pragma once

#include "symbols/debug_file.h"
#include "symbols/dwarf_image.h"
#include "symbols/dwarf_index.h"

struct debug_info {
	/// NULL if there is no DWARF to use.
	struct dwarf_index *index;
	/// The module's debug file, or NULL.
	struct elf_file *separate_file;
	/// Why debug information that seems to exist is not used, or NULL.
	struct error *problem;

	struct dwarf_image image;
	struct elf_file *shared_file;
	struct dwarf_image shared_image;
};

/// The result borrows `module`.
struct debug_info debug_info_load(const struct elf_file *module, const struct debug_search *search);
void debug_info_release(struct debug_info *info);
