/// The stubs through which a linked file calls functions that are chosen when it is loaded.
#pragma once

#include "base/index_map.h"
#include "base/vec.h"
#include "symbols/elf_file.h"

/// Finds the GOT entry through which the stub that starts at an address jumps.
bool plt_stub_slot(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *slot);

struct plt_target {
	/// NULL if an IFUNC resolver of the same file picks the function.
	const char *symbol;
	uint64_t resolver_vaddr;
};

/// Start with a zeroed one. It serves one file.
struct plt {
	bool has_sections;
	VEC(GElf_Shdr) sections;
	bool is_read;
	VEC(struct plt_target) targets;
	/// From the address of a GOT entry to an index in `targets`.
	struct index_map by_slot;
};

/// Finds what the stub that holds an address leads to.
bool plt_find(struct plt *plt, const struct elf_file *file, uint64_t elf_vaddr,
	      struct plt_target *out);
void plt_release(struct plt *plt);
