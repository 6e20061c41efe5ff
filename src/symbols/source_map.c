#include "symbols/source_map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/index_map.h"
#include "base/vec.h"

/// Bounds the walk through namespaces, classes and nested procedures in a corrupt file.
enum {
	MAX_SCOPE_DEPTH = 64
};

struct source_map {
	Dwarf *dwarf;
	VEC(Dwarf_Die) functions;
	/// From the start of each address range of a function to its index in `functions`.
	struct index_map by_address;
};

static void add_function(struct source_map *map, Dwarf_Die *function)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;
	uint32_t index = (uint32_t)map->functions.count;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
		if (index == map->functions.count)
			VEC_PUSH(&map->functions, *function);
		index_map_put(&map->by_address, start, index);
	}
}

static bool can_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_lexical_block;
}

static void add_scope(struct source_map *map, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die child;
	if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &child) != 0)
		return;
	do {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_subprogram)
			add_function(map, &child);
		if (can_hold_functions(tag))
			add_scope(map, &child, depth + 1);
	} while (dwarf_siblingof(&child, &child) == 0);
}

struct source_map *source_map_new(const struct elf_file *file)
{
	struct source_map *map = memory_new(1, sizeof(*map));
	map->dwarf = dwarf_begin_elf(elf_file_handle(file), DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;
	while (map->dwarf && dwarf_get_units(map->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
		add_scope(map, &root, 0);
	return map;
}

void source_map_free(struct source_map *map)
{
	dwarf_end(map->dwarf);
	vec_release(&map->functions);
	index_map_release(&map->by_address);
	free(map);
}

/// dwarf_decl_file() of elfutils 0.188 takes file 0 for "none", but in DWARF 5 it is the unit's
/// own.
static const char *declaring_file(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Half version;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (!dwarf_attr_integrate(function, DW_AT_decl_file, &attribute) ||
	    dwarf_formudata(&attribute, &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

struct source_position source_map_function(const struct source_map *map, uint64_t elf_vaddr)
{
	uint32_t index = index_map_get(&map->by_address, elf_vaddr);
	if (index == NO_INDEX)
		return (struct source_position){0};

	Dwarf_Die *function = &map->functions.items[index];
	int line = 0;
	dwarf_decl_line(function, &line);
	return (struct source_position){.file = declaring_file(function), .line = (uint32_t)line};
}
