/// Finds where an executable that BOLT has written still holds the old address of a function that
/// has moved. The function then has two addresses, which compare as different.
#pragma once

#include "accel/rewriting/executable_edits.h"

struct stale_address {
	uint64_t file_offset;
	size_t size_bytes;
	/// What the field holds, which may be a distance, and the address that it stands for.
	uint64_t value;
	uint64_t old_elf_vaddr;
};

typedef VEC(struct stale_address) stale_address_list;

/// Appends those among packed relocations (DT_RELR), and in code that BOLT has neither moved nor
/// been able to decode.
void stale_addresses_find(const struct elf_layout *original, const struct code_audit *audit,
			  const struct elf_layout *rewritten, stale_address_list *out);
/// Points them at the functions' new copies. Returns false if the image lacks one.
bool stale_addresses_update(const stale_address_list *list, const struct code_image *image,
			    file_edit_list *out);
