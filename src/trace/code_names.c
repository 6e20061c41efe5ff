#include "trace/code_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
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
	char *const *debug_folders;
	/// By the profile's module.
	VEC(struct open_module) modules;
	/// The last that was given.
	char *name;
};

struct code_names *code_names_new(struct profile *profile, char *const *debug_folders)
{
	struct code_names *names = memory_new(1, sizeof(*names));
	names->profile = profile;
	names->debug_folders = debug_folders;
	return names;
}

void code_names_free(struct code_names *names)
{
	VEC_FOREACH(module, &names->modules) {
		symbolizer_release(&module->symbolizer);
		elf_file_release(&module->file);
	}
	vec_release(&names->modules);
	free(names->name);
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
			opened->file, &(struct debug_search){.path = module->path,
							     .root_fd = -1,
							     .folders = names->debug_folders});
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

/// Without debug information, the prediction may still have given the body's function a line.
static void recall_line(const struct profile *profile, struct module_id module,
			struct source_frame *source)
{
	VEC_FOREACH(function, &profile->functions) {
		if (!source->line && function->line && function->module.index == module.index &&
		    strcmp(function->symbol, source->symbol) == 0) {
			source->file = function->file;
			source->line = function->line;
		}
	}
}

static struct source_frame find_source(struct code_names *names, struct module_id module,
				       uint64_t elf_vaddr, bool is_body)
{
	struct symbolizer *symbolizer = symbolizer_of(names, module);
	struct source_frame source = {.symbol = "", .file = ""};
	if (!symbolizer || !resolve(symbolizer, elf_vaddr, is_body, &source))
		return source;
	if (*source.file || *source.function_file)
		borrow_line(symbolizer, elf_vaddr, is_body, &source);
	if (is_body)
		recall_line(names->profile, module, &source);
	return source;
}

/// The caller frees the result.
static char *host_name(const struct source_frame *source, const struct module *module)
{
	// clang calls every task .omp_task_entry., whatever function it is from.
	if (source->symbol[0] == '\0' || source->symbol[0] == '.')
		return string_copy(path_base_name(source->line ? source->file : module->path));
	AUTO(memory_release)
	char *symbol = string_copy_prefix(source->symbol, symbol_host_length(source->symbol));
	return symbol_demangle(symbol, source->file);
}

static struct function describe(struct code_names *names, struct module_id module,
				uint64_t elf_vaddr, struct source_frame source, const char *what)
{
	AUTO(memory_release)
	char *host = host_name(&source, &names->profile->modules.items[module.index]);
	free(names->name);
	names->name = source.line ? string_format("%s:%u [%s]", host, source.line, what)
				  : string_format("%s@%#" PRIx64 " [%s]", host, elf_vaddr, what);
	return (struct function){.module = module,
				 .symbol = names->name,
				 .name = names->name,
				 .file = source.file,
				 .line = source.line};
}

struct function code_names_describe(struct code_names *names, struct module_id module,
				    uint64_t elf_vaddr, bool is_body, const char *what)
{
	return describe(names, module, elf_vaddr, find_source(names, module, elf_vaddr, is_body),
			what);
}

void code_names_rename_body(struct code_names *names, uint64_t elf_vaddr, struct function *function)
{
	const char *symbol = function->symbol;
	if (!text_starts_with(symbol, ".omp_") &&
	    (symbol_host_length(symbol) == strlen(symbol) || text_ends_with(symbol, PLT_SUFFIX)))
		return;
	struct source_frame source = find_source(names, function->module, elf_vaddr, true);
	if (!source.line && function->line) {
		source.file = function->file;
		source.line = function->line;
	}
	const char *kind = strstr(symbol, ".reduction_func") ? "omp reduction" : "omp body";
	*function = describe(names, function->module, elf_vaddr, source, kind);
	function->symbol = symbol;
}
