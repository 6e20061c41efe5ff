#include "trace/catalog.h"

#include "base/file.h"
#include "base/text.h"
#include "ir/record.h"
#include "profile/facts.h"
#include "profile/module_path.h"
#include "symbols/debug_file.h"
#include "symbols/function_symbols.h"
#include "trace/code_names.h"

static bool is_system_library(const struct elf_file *file)
{
	struct cursor ir;
	const char *path = elf_file_path(file);
	return module_path_is_stock(path) && strstr(path_base_name(path), ".so") &&
	       !elf_file_section(file, IR_SECTION_NAME, &ir);
}

/// A stripped file gets its functions from its debug file. Not so one with IR, whose prediction
/// goes by its own table, nor a system library, whose inner functions are no business of a trace.
static void find_debug_file(struct catalog_module *module)
{
	struct cursor ir;
	if (!file_is_stripped(module->file) || module->is_system ||
	    elf_file_section(module->file, IR_SECTION_NAME, &ir))
		return;
	module->debug_problem = debug_file_find(module->file, &module->search, &module->debug_file);
	if (module->debug_file && file_is_stripped(module->debug_file))
		elf_file_close(TAKE(module->debug_file));
}

struct error *catalog_open(struct catalog *catalog, const char *path, struct catalog_module **out)
{
	struct stat identity;
	if (stat(path, &identity) != 0)
		return error_errno("cannot open %s", path);
	VEC_FOREACH(module, &catalog->modules) {
		if (file_is_unchanged(&(*module)->identity, &identity)) {
			*out = *module;
			return NULL;
		}
	}

	struct elf_file *file;
	struct error *err = elf_file_open(path, &file);
	if (err)
		return err;
	bool asks_servers = catalog->program_to_ask_for &&
			    strcmp(catalog->program_to_ask_for, path) == 0 &&
			    file_is_stripped(file);
	*out = memory_new(1, sizeof(**out));
	**out = (struct catalog_module){
		.number = (uint32_t)catalog->modules.count,
		.identity = identity,
		.file = file,
		.is_system = is_system_library(file),
		.search = {.path = elf_file_path(file),
			   .root_fd = -1,
			   .folders = catalog->debug_folders,
			   .use_debuginfod = asks_servers},
	};
	find_debug_file(*out);
	VEC_PUSH(&catalog->modules, *out);
	return NULL;
}

static void module_free(struct catalog_module *module)
{
	vec_release(&module->advice);
	function_table_release(&module->table);
	index_map_release(&module->advice_indices);
	index_map_release(&module->ids);
	source_map_release(&module->sources);
	error_free(module->debug_problem);
	elf_file_release(&module->debug_file);
	elf_file_close(module->file);
	free(module);
}

void catalog_release(struct catalog *catalog)
{
	VEC_FOREACH(module, &catalog->modules)
		module_free(*module);
	vec_release(&catalog->modules);
	vec_release(&catalog->origins);
	if (catalog->code_names)
		code_names_free(catalog->code_names);
}

const struct function_table *catalog_table(struct catalog_module *module)
{
	if (!module->table)
		module->table = function_table_new(module->debug_file ?: module->file);
	return module->table;
}

const struct function_advice *catalog_advice(struct catalog_module *module, uint32_t table_index)
{
	// Backwards, so that the hottest stands if a function has two.
	if (module->advice_indices.count == 0)
		for (size_t i = module->advice.count; i-- > 0;)
			index_map_put(&module->advice_indices, module->advice.items[i].table_index,
				      (uint32_t)i);
	uint32_t index = index_map_get(&module->advice_indices, table_index);
	return index == NO_INDEX ? NULL : &module->advice.items[index];
}

static struct source_position find_source(struct catalog_module *module,
					  const struct binary_function *function)
{
	if (!module->sources)
		module->sources = source_map_new(module->file, &module->search);
	return source_map_function(module->sources,
				   module->table->pieces.items[function->main_piece].elf_vaddr);
}

struct function_description catalog_describe(struct function_origin origin, bool is_asked_for)
{
	struct catalog_module *module = origin.module;
	const struct function_advice *advice = catalog_advice(module, origin.table_index);
	if (advice)
		return (struct function_description){string_copy(advice->name),
						     {advice->file, advice->line}};

	const struct binary_function *function =
		&catalog_table(module)->functions.items[origin.table_index];
	struct source_position position = {0};
	if (is_asked_for || !module->is_system)
		position = find_source(module, function);
	if (!position.file && *function->unit)
		position.file = function->unit;
	return (struct function_description){symbol_demangle(function->symbol, position.file),
					     position};
}

struct function_id catalog_find(struct function_origin origin)
{
	return (struct function_id){index_map_get(&origin.module->ids, origin.table_index)};
}

struct function_origin catalog_origin(const struct catalog *catalog, struct function_id function)
{
	return function.index < catalog->origins.count ? catalog->origins.items[function.index]
						       : (struct function_origin){0};
}

struct function_id catalog_define(struct catalog *catalog, struct function_origin origin,
				  const struct function_description *description)
{
	struct function_id id = catalog_find(origin);
	if (id.index != NO_INDEX)
		return id;

	struct catalog_module *module = origin.module;
	struct module described = {
		.path = elf_file_path(module->file),
		.build_id = elf_file_build_id(module->file),
	};
	struct function function = {
		.module = profile_intern_module(catalog->profile, described),
		.symbol = catalog_table(module)->functions.items[origin.table_index].symbol,
		.name = description->name,
		.file = description->position.file ? description->position.file : "",
		.line = description->position.line,
	};
	if (!catalog->code_names)
		catalog->code_names = code_names_new(catalog->profile, catalog->debug_folders);
	const struct function_table *table = catalog_table(module);
	code_names_rename_body(
		catalog->code_names,
		table->pieces.items[table->functions.items[origin.table_index].main_piece]
			.elf_vaddr,
		&function);
	// Static functions of one name in files of one name are still different functions.
	id = profile_intern_function(catalog->profile, function);
	while (catalog_origin(catalog, id).module == module) {
		function.ordinal++;
		id = profile_intern_function(catalog->profile, function);
	}
	while (catalog->origins.count <= id.index)
		VEC_PUSH(&catalog->origins, (struct function_origin){0});
	catalog->origins.items[id.index] = origin;
	index_map_put(&module->ids, origin.table_index, id.index);

	const struct function_advice *advice = catalog_advice(module, origin.table_index);
	if (advice)
		profile_set_function_number(catalog->profile, id, FACT_PREDICTED_SHARE,
					    advice->share);
	return id;
}
