/// Small changes to the executables that go into BOLT and come out of it. Each function appends.
#pragma once

#include "accel/elf_layout.h"
#include "accel/image.h"

struct file_edit {
	uint64_t file_offset;
	uint64_t word;
};

typedef VEC(struct file_edit) file_edit_list;

/// Makes the last segment end at an address, since BOLT puts new code after it.
void executable_edits_pad(const struct elf_layout *layout, uint64_t end_elf_vaddr,
			  file_edit_list *out);
/// Empties the compiler's table of patch points. BOLT removes the NOPs, and 19 then fails on
/// entries that point into a function.
void executable_edits_forget_patch_points(const struct elf_layout *layout, file_edit_list *out);

/// True if the loader takes addresses from the data that it relocates (DT_RELR). BOLT leaves some
/// of those as they were, so a function would have two addresses.
bool executable_has_packed_relocations(const struct elf_layout *layout);
/// Points them at the functions' new copies.
void executable_edits_update_pointers(const struct elf_layout *original,
				      const struct elf_layout *rewritten,
				      const struct code_image *image, file_edit_list *out);
