/// The entries of a section of call frame information: .eh_frame (LSB 5.0, section 10.6) or
/// .debug_frame (DWARF 5, section 6.4). libdw reads these too, but its look-ups are too slow for a
/// sampler.
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "symbols/elf_file.h"

struct cfi_index_item {
	uint64_t start;
	size_t offset;
};

/// A zeroed section has no entries.
struct cfi_section {
	struct cursor contents;
	/// Holds them if the file has them compressed.
	struct buffer unpacked;
	uint64_t elf_vaddr;
	bool is_debug_frame;
	/// The linker's sorted table in .eh_frame_hdr, and the address that it is relative to.
	struct cursor search_table;
	uint64_t search_base;
	/// Stands in for a missing search table. It is built by the first look-up.
	VEC(struct cfi_index_item) index;
	bool is_indexed;
};

/// A frame description entry, joined with the common entry that it refers to.
struct cfi_entry {
	/// The code that it covers.
	uint64_t start;
	uint64_t end;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint8_t address_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	/// It has a personality routine, so its calls may have landing pads.
	bool has_handlers;
	struct cursor initial_instructions;
	struct cursor instructions;
};

/// The section borrows `file`.
struct cfi_section cfi_section_eh_frame(const struct elf_file *file);
struct cfi_section cfi_section_debug_frame(const struct elf_file *file);
void cfi_section_release(struct cfi_section *section);

/// Finds the entry that covers an address.
bool cfi_section_find(struct cfi_section *section, uint64_t elf_vaddr, struct cfi_entry *out);

/// Reads an address in one of the DW_EH_PE encodings, from a cursor within the section.
MUST_CHECK bool cfi_section_read_address(const struct cfi_section *section, struct cursor *in,
					 uint8_t encoding, uint64_t *out);
