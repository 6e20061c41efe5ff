/// Opens the DWARF of a file with libdw. Compressed sections are unpacked here: libdw unpacks even
/// those that nobody reads, and elfutils 0.188 takes zstd sections for missing ones.
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/cache.h"
#include "symbols/elf_file.h"

/// A zeroed image holds nothing.
struct dwarf_image {
	Dwarf *dwarf;
	/// A file made of the unpacked sections, if any were packed.
	struct buffer unpacked;
	/// The same, if it was found in the cache.
	struct cache_view recalled;
	Elf *unpacked_elf;
};

bool file_has_dwarf(const struct elf_file *file);
/// Finds a debug section, and if it is compressed unpacks it into `room`, which is empty.
bool dwarf_section_read(const struct elf_file *file, const char *name, struct buffer *room,
			struct cursor *out);
/// The image borrows `file`. Release it even after a failure.
MUST_CHECK struct error *dwarf_image_open(struct dwarf_image *image, const struct elf_file *file);
void dwarf_image_release(struct dwarf_image *image);
