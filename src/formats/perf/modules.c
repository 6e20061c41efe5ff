#include "formats/perf/modules.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/imported.h"
#include "symbols/source_frames.h"

/// The frames at one address, outermost first.
struct frame_run {
	uint32_t first;
	uint32_t count;
};

struct perf_module {
	/// The first that there was of it. Its strings are the table's.
	struct recorded_mapping mapping;
	/// Its addresses are the file's own, not offsets.
	bool is_biased;
	bool was_sought;
	struct elf_file *file;
	struct unwind_table *table;
	struct error *problem;

	/// The rest is set when the first address comes.
	bool is_defined;
	struct module_id id;
	struct symbolizer *symbolizer;
	uint64_t shift;
	struct index_map run_by_address;
	struct index_map function_by_symbol;
};

struct perf_modules {
	struct profile *profile;
	const struct perf_header *header;
	struct recording_origin origin;
	VEC(struct perf_module) list;
	struct perf_module unknown;
	/// In the order of the list.
	struct string_table keys;
	struct string_table strings;
	VEC(struct frame_run) runs;
	VEC(struct frame_id) frames;
	source_frame_list found;
};

struct perf_modules *perf_modules_new(struct profile *profile, const struct perf_header *header,
				      struct timespec written)
{
	struct perf_modules *modules = memory_new(1, sizeof(*modules));
	modules->profile = profile;
	modules->header = header;
	modules->origin.written = written;
	modules->unknown = (struct perf_module){
		.mapping.file = {.path = UNKNOWN_MODULE_PATH, .build_id = ""}, .was_sought = true};
	return modules;
}

static void module_release(struct perf_module *module)
{
	symbolizer_release(&module->symbolizer);
	unwind_table_release(&module->table);
	elf_file_release(&module->file);
	error_free(module->problem);
	index_map_release(&module->run_by_address);
	index_map_release(&module->function_by_symbol);
}

void perf_modules_free(struct perf_modules *modules)
{
	VEC_FOREACH(module, &modules->list)
		module_release(module);
	module_release(&modules->unknown);
	vec_release(&modules->list);
	string_table_release(&modules->keys);
	string_table_release(&modules->strings);
	vec_release(&modules->runs);
	vec_release(&modules->frames);
	vec_release(&modules->found);
	free(modules);
}

static char *key_of(const struct recorded_mapping *mapping)
{
	const struct file_identity *file = &mapping->file;
	if (mapping->kind == PERF_MODULE_GENERATED)
		return string_format("generated %u", mapping->pid);
	if (*file->build_id)
		return string_format("%d %s %s", mapping->kind, file->build_id, file->path);
	return string_format("%d %" PRIu64 ".%" PRIu64 " %s", mapping->kind, file->inode,
			     file->inode_generation, file->path);
}

static uint32_t intern_module(struct perf_modules *modules, struct recorded_mapping mapping)
{
	struct file_identity *file = &mapping.file;
	const char *listed_as = mapping.kind == PERF_MODULE_KERNEL ? PERF_KERNEL_PATH : file->path;
	if (!*file->build_id)
		file->build_id = perf_header_build_id(modules->header, listed_as);
	AUTO(memory_release) char *key = key_of(&mapping);
	uint32_t index = string_table_intern(&modules->keys, key);
	if (index == modules->list.count) {
		file->path = string_table_keep(&modules->strings, file->path);
		file->build_id = string_table_keep(&modules->strings, file->build_id);
		VEC_PUSH(&modules->list, (struct perf_module){.mapping = mapping});
	}
	return index;
}

static void seek_file(const struct perf_modules *modules, struct perf_module *module)
{
	if (!module->was_sought)
		module->problem =
			binary_open(&module->mapping.file, &modules->origin, &module->file);
	module->was_sought = true;
}

struct code_mapping perf_modules_map(struct perf_modules *modules,
				     const struct recorded_mapping *mapping, bool will_unwind)
{
	if (modules->list.count == 0)
		modules->origin.is_local = recording_is_local(modules->header);
	struct code_mapping code = {.start = mapping->start,
				    .module = intern_module(modules, *mapping)};
	if (__builtin_add_overflow(mapping->start, mapping->size_bytes, &code.end))
		code.end = UINT64_MAX;
	if (mapping->kind != PERF_MODULE_FILE)
		return code;
	code.load_bias = mapping->start - mapping->file_offset;
	if (!will_unwind)
		return code;

	struct perf_module *module = &modules->list.items[code.module];
	module->is_biased = true;
	seek_file(modules, module);
	if (!module->file)
		return code;
	if (!module->table)
		module->table = unwind_table_new(module->file);
	code.table = module->table;
	if (!elf_file_load_bias(module->file, mapping->start, mapping->file_offset,
				&code.load_bias))
		code.end = code.start;
	return code;
}

static struct error *open_symbolizer(struct perf_modules *modules, struct perf_module *module)
{
	const struct recorded_mapping *mapping = &module->mapping;
	switch (mapping->kind) {
	case PERF_MODULE_FILE:
		seek_file(modules, module);
		if (module->file)
			module->symbolizer = symbolizer_for_file(
				module->file,
				&(struct debug_search){.path = mapping->file.path, .root_fd = -1});
		return TAKE(module->problem);
	case PERF_MODULE_GENERATED:
		return binary_open_perf_map(mapping->pid, &modules->origin, &module->symbolizer);
	case PERF_MODULE_KERNEL: {
		// perf writes "[kernel.kallsyms]_text", with that symbol's address as the offset.
		const char *bracket = strchr(mapping->file.path, ']');
		struct kernel_anchor anchor = {bracket ? bracket + 1 : "", mapping->file_offset};
		return binary_open_kernel(mapping->file.build_id, anchor, &modules->origin,
					  &module->symbolizer, &module->shift);
	}
	case PERF_MODULE_KERNEL_PART:
		if (!modules->origin.is_local ||
		    !kernel_module_is_loaded(mapping->file.path, mapping->start))
			return error_hint(error_new("this kernel does not have it loaded there"),
					  "run `perf script` where it was recorded, and name its "
					  "output");
		module->symbolizer = symbolizer_for_kernel();
		return NULL;
	default:
		return NULL;
	}
}

static const char *shown_path(const struct recorded_mapping *mapping)
{
	switch (mapping->kind) {
	case PERF_MODULE_GENERATED:
		return "[generated]";
	case PERF_MODULE_KERNEL:
	case PERF_MODULE_KERNEL_SYMBOL:
		return PERF_KERNEL_PATH;
	default:
		return mapping->file.path;
	}
}

static void define_module(struct perf_modules *modules, struct perf_module *module)
{
	module->problem = open_symbolizer(modules, module);
	module->id = profile_intern_module(
		modules->profile, (struct module){shown_path(&module->mapping),
						  module->file ? elf_file_build_id(module->file)
							       : module->mapping.file.build_id});
	module->is_defined = true;
}

/// Without names nothing tells one function from the next, so the module counts as one.
static void add_only_frame(struct perf_modules *modules, const struct perf_module *module)
{
	bool is_named = module->mapping.kind == PERF_MODULE_KERNEL_SYMBOL;
	const char *path = is_named ? module->mapping.file.path : shown_path(&module->mapping);
	AUTO(memory_release)
	char *name = is_named || path[0] == '[' ? string_copy(path)
						: string_format("[%s]", path_base_name(path));
	struct source_frame source = {
		.symbol = name, .name = name, .function_file = "", .file = ""};
	struct function_id function =
		source_function_intern(modules->profile, module->id, &source, is_named);
	VEC_PUSH(&modules->frames, source_frame_intern(modules->profile, function, &source, false));
}

/// A function has many addresses, and its symbolizer gives the same string for each.
static void add_found_frame(struct perf_modules *modules, struct perf_module *module,
			    const struct source_frame *source, bool is_inlined, bool is_named)
{
	struct profile *profile = modules->profile;
	struct function_id id = {
		index_map_get(&module->function_by_symbol, (uintptr_t)source->symbol)};
	const struct function *last =
		id.index == NO_INDEX ? NULL : &profile->functions.items[id.index];
	if (!last || last->line != source->function_line || last->ordinal != source->ordinal ||
	    strcmp(last->file, source->function_file) != 0) {
		id = source_function_intern(profile, module->id, source, is_named);
		index_map_put(&module->function_by_symbol, (uintptr_t)source->symbol, id.index);
	}
	VEC_PUSH(&modules->frames, source_frame_intern(profile, id, source, is_inlined));
}

static bool address_for_symbolizer(const struct perf_module *module, uint64_t address,
				   uint64_t *out)
{
	*out = address + module->shift;
	if (!module->file || module->is_biased)
		return true;
	size_t count = 0;
	Elf *elf = elf_file_handle(module->file);
	elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;
		if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
		    address - segment.p_offset < segment.p_filesz) {
			*out = address - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static struct frame_run name_address(struct perf_modules *modules, struct perf_module *module,
				     uint64_t address)
{
	struct frame_run run = {.first = (uint32_t)modules->frames.count};
	source_frame_list *found = &modules->found;
	bool is_valid = module->symbolizer && address_for_symbolizer(module, address, &address);
	bool is_named = is_valid && symbolizer_resolve(module->symbolizer, address, found);
	if (!is_named && (!is_valid || !module->file))
		add_only_frame(modules, module);
	else
		for (size_t i = found->count; i-- > 0;)
			add_found_frame(modules, module, &found->items[i], i + 1 < found->count,
					is_named);
	run.count = (uint32_t)modules->frames.count - run.first;
	return run;
}

struct stack_id perf_modules_extend(struct perf_modules *modules, struct stack_id parent,
				    struct code_location location)
{
	struct perf_module *module = location.module == NO_INDEX
					     ? &modules->unknown
					     : &modules->list.items[location.module];
	if (!module->is_defined)
		define_module(modules, module);
	uint64_t address = module->symbolizer ? location.address : 0;
	uint32_t index = index_map_get(&module->run_by_address, address);
	if (index == NO_INDEX) {
		index = (uint32_t)modules->runs.count;
		VEC_PUSH(&modules->runs, name_address(modules, module, address));
		index_map_put(&module->run_by_address, address, index);
	}
	struct frame_run run = modules->runs.items[index];
	for (uint32_t i = 0; i < run.count; i++)
		parent = profile_intern_stack(modules->profile, parent,
					      modules->frames.items[run.first + i]);
	return parent;
}

void perf_modules_note_shortfalls(const struct perf_modules *modules)
{
	VEC_FOREACH(module, &modules->list) {
		if (!module->is_defined)
			continue;
		AUTO(memory_release)
		char *problem = module->problem ? string_format("%s; %s", module->problem->message,
								module->problem->hint)
						: NULL;
		const char *shortfall =
			module->symbolizer ? symbolizer_shortfall(module->symbolizer) : problem;
		if (shortfall)
			profile_set_fact(modules->profile,
					 (struct fact){FACT_OF_MODULE, module->id.index,
						       FACT_SHORTFALL, .text = shortfall});
	}
}
