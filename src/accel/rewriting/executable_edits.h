/// Small changes to the executables that go into BOLT and come out of it. Each function appends.
#pragma once

#include "accel/image.h"
#include "accel/rewriting/code_audit.h"

#define BOLT_OLD_COPY_SUFFIX ".org.0"

struct file_edit {
	uint64_t file_offset;
	uint64_t value;
	/// At most 8.
	size_t size_bytes;
};

typedef VEC(struct file_edit) file_edit_list;

/// Makes the last segment end at an address, since BOLT puts new code after it.
void executable_edits_pad(const struct elf_layout *layout, uint64_t end_elf_vaddr,
			  file_edit_list *out);
/// Empties the compiler's table of patch points. BOLT removes the NOPs, and 19 then fails on
/// entries that point into a function.
void executable_edits_forget_patch_points(const struct elf_layout *layout, file_edit_list *out);
/// A compiler puts a NOP before a landing pad that would start a cold part, as an offset of 0 means
/// that there is none. BOLT would remove that, and exceptions would then pass the pad by. So it
/// becomes another instruction, which never runs.
void executable_edits_keep_landing_pads(const struct elf_layout *layout,
					const struct code_audit *audit, file_edit_list *out);

/// Puts the relocations of the PLT back in their order, which BOLT changes if there is an indirect
/// function among them. The PLT names them by their indexes, and would call the wrong functions.
void executable_edits_order_plt(const struct elf_layout *original,
				const struct elf_layout *rewritten, file_edit_list *out);
/// Makes plain labels of the symbols that BOLT gives to the old copies of functions, which hold
/// only a jump to the new ones.
void executable_edits_demote_old_copies(const struct elf_layout *rewritten, file_edit_list *out);
