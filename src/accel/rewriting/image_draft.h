/// An image while it is being put together: sections that can still be changed and added to.
#pragma once

#include "accel/image.h"
#include "accel/rewriting/elf_layout.h"
#include "base/buffer.h"

struct draft_section {
	/// Static, or borrowed from BOLT's output.
	const char *name;
	uint64_t elf_vaddr;
	/// As mmap() takes it.
	int protection;
	struct buffer contents;
};

/// A zeroed draft is empty.
struct image_draft {
	/// In rising order. Adding one moves the others, but not their contents.
	VEC(struct draft_section) sections;
	/// Of the functions. A symbol of type STT_FILE names the source of the local ones after it.
	VEC(struct layout_symbol) symbols;
	/// What goes in COUNTER_MAP_SECTION, if anything.
	struct buffer counter_map;
};

void image_draft_release(struct image_draft *draft);

/// Appends an empty section. It may grow until the next is added.
struct draft_section *image_draft_add(struct image_draft *draft, const char *name, int protection);
/// NULL unless all the bytes are in one section.
uint8_t *image_draft_bytes(const struct image_draft *draft, uint64_t elf_vaddr, size_t size);
struct draft_section *image_draft_find(const struct image_draft *draft, const char *name);
