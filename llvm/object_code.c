#include "object_code.h"

#include <unistd.h>

#include "symbols/code_references.h"
#include "symbols/loose_name.h"

void object_code_scan(struct object_code *object, const bool *wanted)
{
	AUTO(vec_release) code_reference_list references = {0};
	code_references_find(object->file, object->table, wanted, &references);
	// From a symbol's address to its key, which is slow to make.
	AUTO(index_map_release) struct index_map keys = {0};
	VEC_FOREACH(reference, &references) {
		if (reference->to != NO_INDEX) {
			index_map_put(&object->references,
				      index_pair(reference->from, reference->to), 0);
			continue;
		}
		uint32_t external = index_map_get(&keys, (uintptr_t)reference->symbol);
		if (external == NO_INDEX) {
			AUTO(memory_release) char *key = loose_name(reference->symbol);
			external = string_table_intern(&object->externals, key);
			index_map_put(&keys, (uintptr_t)reference->symbol, external);
		}
		index_map_put(&object->external_references, index_pair(reference->from, external),
			      0);
	}
}

/// With -ffat-lto-objects an object has machine code too, but the link makes its own.
static bool awaits_link_time_optimisation(const struct elf_file *file)
{
	GElf_Shdr header;
	return elf_file_find_section(file, ".gnu.lto_.opts", &header) ||
	       elf_file_find_section(file, ".llvm.lto", &header);
}

struct error *object_code_open(const char *path, struct object_code **out)
{
	*out = NULL;
	if (access(path, R_OK) != 0)
		return error_errno("cannot read %s", path);

	AUTO(object_code_release) struct object_code *object = memory_new(1, sizeof(*object));
	// What does not open as ELF is the bitcode of clang -flto.
	AUTO(error_release) struct error *not_elf = elf_file_open(path, &object->file);
	if (not_elf)
		return NULL;
	object->table = function_table_new(object->file);
	if (object->table->stripped || object->table->functions.count == 0)
		return NULL;
	object->is_linked = elf_file_header(object->file)->e_type != ET_REL;
	if (!object->is_linked && awaits_link_time_optimisation(object->file))
		return NULL;
	*out = TAKE(object);
	return NULL;
}

void object_code_close(struct object_code *object)
{
	function_table_release(&object->table);
	elf_file_release(&object->file);
	index_map_release(&object->references);
	string_table_release(&object->externals);
	index_map_release(&object->external_references);
	free(object);
}

bool object_code_refers_to(const struct object_code *object, uint32_t from, uint32_t to)
{
	return index_map_get(&object->references, index_pair(from, to)) != NO_INDEX;
}

static uint32_t find_external(const struct object_code *object, const char *symbol)
{
	AUTO(memory_release) char *key = loose_name(symbol);
	return string_table_find(&object->externals, key);
}

bool object_code_refers_to_external(const struct object_code *object, uint32_t from,
				    const char *symbol)
{
	return index_map_get(&object->external_references,
			     index_pair(from, find_external(object, symbol))) != NO_INDEX;
}

bool object_code_imports(const struct object_code *object, const char *symbol)
{
	return find_external(object, symbol) != NO_INDEX;
}
