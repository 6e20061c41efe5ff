/// The table of the program's memory mappings. It says which addresses may be executed and which
/// file they come from, and it has translations dropped when their source goes away.
/// Everything here needs the engine's lock. Bounds are multiples of the page size.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	/// As in struct code_region.
	const char *path;
	uint64_t file_offset;
	int protection;
	bool shared;
};

/// Replaces whatever was in the mapping's place.
void mappings_add(struct mapping mapping);
void mappings_remove(uint64_t start, uint64_t end);
void mappings_protect(uint64_t start, uint64_t end, int protection);
/// The kernel has changed the range's contents.
void mappings_discard_code(uint64_t start, uint64_t end);

/// Returns NULL if nothing is there. The next change invalidates the pointer.
const struct mapping *mappings_find(uint64_t address);
/// Returns NULL after the last.
const struct mapping *mappings_at(size_t index);
void mappings_set_floor(uint64_t address);
/// The lowest free place between the floor and LAYOUT_MAPPINGS_TOP, or else the highest below the
/// loader, or 0 if there is none.
uint64_t mappings_free_place(uint64_t size_bytes);
