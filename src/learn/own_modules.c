#include "learn/own_modules.h"

#include <string.h>

#include "base/file.h"
#include "profile/profile.h"
#include "symbols/elf_file.h"

static struct own_module describe(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	return (struct own_module){
		.path = path,
		.build_id = string_copy(file ? elf_file_build_id(file) : ""),
		.is_program = module_is_program(&(struct module){.path = path}),
	};
}

own_modules own_modules_of(const struct prediction *rows)
{
	own_modules modules = {0};
	AUTO(string_table_release) struct string_table paths = {0};
	VEC_FOREACH(function, &rows->functions)
		if (string_table_intern(&paths, function->module) == modules.count)
			VEC_PUSH(&modules, describe(function->module));
	return modules;
}

void own_modules_release(own_modules *modules)
{
	VEC_FOREACH(module, modules)
		free(module->build_id);
	vec_release(modules);
}

static enum likeness compare(const struct own_module *own, const char *path, const char *build_id)
{
	// Without build ids, the path has to do.
	if (strcmp(own->build_id, build_id) == 0 &&
	    (*own->build_id || strcmp(own->path, path) == 0))
		return LIKENESS_BUILD;
	bool is_namesake = strcmp(path_base_name(own->path), path_base_name(path)) == 0;
	return is_namesake ? LIKENESS_NAME : LIKENESS_NONE;
}

enum likeness own_modules_compare(own_modules *modules, const char *path, const char *build_id)
{
	enum likeness best = LIKENESS_NONE;
	VEC_FOREACH(module, modules) {
		enum likeness likeness = compare(module, path, build_id);
		if (likeness > module->best)
			module->best = likeness;
		if (likeness > best)
			best = likeness;
	}
	return best;
}

enum likeness own_modules_needed_likeness(const own_modules *modules)
{
	bool has_library = false;
	VEC_FOREACH(module, modules) {
		if (module->is_program)
			return module->best;
		has_library |= module->best != LIKENESS_NONE;
	}
	// A library that is scored alone has no part in the program that loads it.
	return has_library ? LIKENESS_BUILD : LIKENESS_NONE;
}

const char *own_modules_other_build(const own_modules *modules)
{
	VEC_FOREACH(module, modules) {
		// A library that is missing from a recording may just have had no time.
		bool ran = module->is_program || module->best == LIKENESS_NAME;
		if (ran && *module->build_id && module->best != LIKENESS_BUILD)
			return module->path;
	}
	return NULL;
}
