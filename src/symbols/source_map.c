#include "symbols/source_map.h"

#include "symbols/debug_info.h"

struct source_map {
	struct debug_info debug;
};

struct source_map *source_map_new(const struct elf_file *file, const struct debug_search *search)
{
	AUTO(memory_release) char *real_path = realpath(elf_file_path(file), NULL);
	struct debug_search usual = {.path = real_path ?: elf_file_path(file), .root_fd = -1};
	struct source_map *map = memory_new(1, sizeof(*map));
	map->debug = debug_info_load(file, search ?: &usual);
	return map;
}

void source_map_free(struct source_map *map)
{
	debug_info_release(&map->debug);
	free(map);
}

struct source_position source_map_function(const struct source_map *map, uint64_t elf_vaddr)
{
	Dwarf_Die function;
	if (!map->debug.index || !dwarf_index_function(map->debug.index, elf_vaddr, &function))
		return (struct source_position){0};
	return dwarf_index_definition(map->debug.index, &function);
}
