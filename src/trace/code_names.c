#include "trace/code_names.h"

#include <inttypes.h>

#include "base/file.h"
#include "symbols/names.h"
#include "symbols/symbolizer.h"

enum {
	LINE_SEARCH_BYTES = 512
};

struct open_module {
	bool was_tried;
	/// Both are NULL if the file cannot be read.
	struct elf_file *file;
	struct symbolizer *symbolizer;
};

struct code_names {
	struct profile *profile;
	/// By the profile's module.
	VEC(struct open_module) modules;
};

struct code_names *code_names_new(struct profile *profile)
{
	struct code_names *names = memory_new(1, sizeof(*names));
	names->profile = profile;
	return names;
}

void code_names_free(struct code_names *names)
{
	VEC_FOREACH(module, &names->modules) {
		symbolizer_release(&module->symbolizer);
		elf_file_release(&module->file);
	}
	vec_release(&names->modules);
	free(names);
}

static struct symbolizer *symbolizer_of(struct code_names *names, struct module_id id)
{
	while (names->modules.count <= id.index)
		VEC_PUSH(&names->modules, (struct open_module){0});
	struct open_module *opened = &names->modules.items[id.index];
	if (opened->was_tried)
		return opened->symbolizer;

	opened->was_tried = true;
	const struct module *module = &names->profile->modules.items[id.index];
	AUTO(error_release) struct error *err = elf_file_open(module->path, &opened->file);
	if (!err && strcmp(elf_file_build_id(opened->file), module->build_id) == 0)
		opened->symbolizer = symbolizer_for_file(
			opened->file, &(struct debug_search){.path = module->path, .root_fd = -1});
	return opened->symbolizer;
}

/// Returns false if the code has no name.
static bool resolve(struct symbolizer *symbolizer, uint64_t elf_vaddr, bool is_body,
		    struct source_frame *out)
{
	AUTO(vec_release) source_frame_list frames = {0};
	if (!symbolizer_resolve(symbolizer, elf_vaddr, &frames))
		return false;
	*out = is_body ? VEC_LAST(&frames) : frames.items[0];
	if (is_body && out->function_line) {
		out->file = out->function_file;
		out->line = out->function_line;
	}
	return true;
}

/// flang gives no line to the code that it adds itself. A body then takes the first that follows,
/// and a barrier the last before it.
static void borrow_line(struct symbolizer *symbolizer, uint64_t elf_vaddr, bool is_body,
			struct source_frame *source)
{
	for (uint64_t distance = 1; !source->line && distance <= LINE_SEARCH_BYTES; distance++) {
		struct source_frame near;
		if (!resolve(symbolizer, is_body ? elf_vaddr + distance : elf_vaddr - distance,
			     is_body, &near) ||
		    strcmp(near.symbol, source->symbol) != 0)
			return;
		if (near.line)
			*source = near;
	}
}

static bool find_source(struct code_names *names, struct module_id module, uint64_t elf_vaddr,
			bool is_body, struct source_frame *out)
{
	struct symbolizer *symbolizer = symbolizer_of(names, module);
	if (!symbolizer || !resolve(symbolizer, elf_vaddr, is_body, out))
		return false;
	if (*out->file || *out->function_file)
		borrow_line(symbolizer, elf_vaddr, is_body, out);
	// Older clangs call every body .omp_outlined., whatever function it is from.
	return out->symbol[0] != '.';
}

struct function_id code_names_define(struct code_names *names, struct module_id module,
				     uint64_t elf_vaddr, bool is_body, const char *what)
{
	struct source_frame source = {.file = ""};
	AUTO(memory_release) char *host = NULL;
	if (find_source(names, module, elf_vaddr, is_body, &source)) {
		AUTO(memory_release)
		char *symbol = string_copy_prefix(source.symbol, symbol_host_length(source.symbol));
		host = symbol_demangle(symbol, source.file);
	} else {
		host = string_copy(
			path_base_name(names->profile->modules.items[module.index].path));
	}

	AUTO(memory_release)
	char *name = source.line ? string_format("%s:%u [%s]", host, source.line, what)
				 : string_format("%s@%#" PRIx64 " [%s]", host, elf_vaddr, what);
	return profile_intern_function(names->profile, (struct function){.module = module,
									 .symbol = name,
									 .name = name,
									 .file = source.file,
									 .line = source.line});
}
