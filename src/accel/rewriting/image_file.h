/// Writes a draft as an ELF file.
#pragma once

#include "accel/rewriting/executable_edits.h"
#include "accel/rewriting/image_draft.h"

/// Writes a file of its own, and lists its segments in `image`.
MUST_CHECK struct error *image_file_write(const struct image_draft *draft,
					  const struct elf_layout *original, const char *path,
					  struct code_image *image);

/// The lowest address at which an image can start that is to be joined to this executable.
uint64_t image_file_joining_address(const struct elf_layout *original);
/// Writes the executable with the draft in it, and with the jumps of `image` in place. The draft's
/// unwinding tables take the place of the executable's.
MUST_CHECK struct error *image_file_write_joined(struct image_draft *draft,
						 const struct elf_layout *original,
						 const struct code_image *image, const char *path);

/// Writes a copy of an executable, with changes.
MUST_CHECK struct error *executable_write_copy(const struct elf_layout *layout,
					       const file_edit_list *edits, const char *path);
