/// Where the functions of a linked file are defined, according to its DWARF.
#pragma once

#include "symbols/debug_file.h"

struct source_map;

struct source_position {
	/// NULL if unknown. Valid until the map is freed.
	const char *file;
	/// 0 if unknown.
	uint32_t line;
};

/// A file without debug information gives a map that knows nothing. The map borrows `file`.
/// `search` is NULL for the usual places.
struct source_map *source_map_new(const struct elf_file *file, const struct debug_search *search);
void source_map_free(struct source_map *map);
DEFINE_RELEASE(source_map, source_map_free)

/// Where the function whose code starts at `elf_vaddr` is defined.
struct source_position source_map_function(const struct source_map *map, uint64_t elf_vaddr);
