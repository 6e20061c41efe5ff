#include "record/resolver.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "sample/batch.h"
#include "symbols/go_table.h"
#include "symbols/source_frames.h"

#define UNREADABLE \
	"it was deleted or replaced, cannot be read, or is not 64-bit ELF; keep it in place while recording"

static const char *const kernel_stack_replacers[] = {"do_exit", "load_elf_binary"};

void resolver_add_module(struct resolver *resolver, const struct sampled_module *module)
{
	VEC_PUSH(&resolver->modules, (struct resolver_module){.sampled = module});
}

static struct symbolizer *open_symbolizer(const struct resolver *resolver,
					  const struct sampled_module *module)
{
	if (module->kind == MODULE_KERNEL)
		return symbolizer_for_kernel();
	if (module->kind == MODULE_GENERATED) {
		AUTO(memory_release)
		char *path = string_format("/tmp/perf-%d.map", module->own_pid);
		return symbolizer_for_perf_map(module->root_fd, path);
	}
	struct debug_search search = {
		.path = module->path,
		.root_fd = module->root_fd,
		.folders = resolver->debug_folders,
		.use_debuginfod = resolver->use_debuginfod,
	};
	bool is_readable = module->file && !elf_file_is_overwritten(module->file);
	return is_readable ? symbolizer_for_file(module->file, &search) : NULL;
}

static void warn_of_old_go(struct profile *profile, const struct sampled_module *module)
{
	struct go_table table;
	if (module->file && file_has_go_code(module->file) && !go_table_open(module->file, &table))
		profile_add_warning(
			profile,
			"the Go tables of %s cannot be read, so its stacks are cut; build it with "
			"Go 1.18 or later",
			path_base_name(module->path));
}

static void open_module(struct resolver *resolver, struct resolver_module *module)
{
	const struct sampled_module *sampled = module->sampled;
	module->id = profile_intern_module(resolver->profile, sampled_module_describe(sampled));
	module->symbolizer = sampled ? open_symbolizer(resolver, sampled) : NULL;
	module->is_open = true;
	if (module->symbolizer)
		warn_of_old_go(resolver->profile, sampled);
}

static void add_frame(struct resolver *resolver, struct module_id module,
		      const struct source_frame *source, bool is_inlined, bool is_named)
{
	struct function_id function =
		source_function_intern(resolver->profile, module, source, is_named);
	VEC_PUSH(&resolver->frames,
		 source_frame_intern(resolver->profile, function, source, is_inlined));
}

/// Without a file nothing tells one function from the next, so the module counts as one.
static void add_nameless_frame(struct resolver *resolver, const struct resolver_module *module)
{
	AUTO(memory_release)
	char *name = module->sampled ? string_format("[%s]", path_base_name(module->sampled->path))
				     : string_copy(UNKNOWN_MODULE_PATH);
	struct source_frame source = {
		.symbol = name, .name = name, .function_file = "", .file = ""};
	add_frame(resolver, module->id, &source, false, false);
}

static void add_brief_waits_frame(struct resolver *resolver, const struct resolver_module *module)
{
	struct source_frame source = {.symbol = BRIEF_WAITS_NAME,
				      .name = BRIEF_WAITS_NAME,
				      .function_file = "",
				      .file = ""};
	add_frame(resolver, module->id, &source, false, true);
}

static bool is_forked(const struct resolver_module *module)
{
	return module->sampled->kind == MODULE_GENERATED &&
	       module->sampled->forked_from != NO_INDEX;
}

/// Leaves the frames in `resolver->found`. Generated code that a process does not list itself may
/// be its parent's.
static bool find_frames(struct resolver *resolver, struct resolver_module *module, uint64_t address)
{
	while (!symbolizer_resolve(module->symbolizer, address, &resolver->found)) {
		if (!is_forked(module))
			return false;
		module = &resolver->modules.items[module->sampled->forked_from];
		if (!module->is_open)
			open_module(resolver, module);
	}
	return true;
}

static struct resolved_location resolve(struct resolver *resolver, struct resolver_module *module,
					uint64_t address)
{
	struct resolved_location location = {.first_frame = (uint32_t)resolver->frames.count};
	if (!module->is_open)
		open_module(resolver, module);
	if (module->symbolizer) {
		source_frame_list *found = &resolver->found;
		bool is_named = find_frames(resolver, module, address);
		for (size_t i = found->count; i-- > 0;)
			add_frame(resolver, module->id, &found->items[i], i + 1 < found->count,
				  is_named);
		location.is_in_kernel = module->sampled->kind == MODULE_KERNEL;
		location.replaces_user_stack =
			location.is_in_kernel &&
			TEXT_IS_ONE_OF(VEC_LAST(found).symbol, kernel_stack_replacers);
	} else if (!module->sampled && address == BRIEF_WAITS_LOCATION.address) {
		add_brief_waits_frame(resolver, module);
	} else {
		add_nameless_frame(resolver, module);
	}
	location.frame_count = (uint32_t)resolver->frames.count - location.first_frame;
	return location;
}

struct resolved_location resolver_find(struct resolver *resolver, struct code_location location)
{
	struct resolver_module *module = location.module == NO_INDEX
						 ? &resolver->unknown
						 : &resolver->modules.items[location.module];
	uint32_t index = index_map_get(&module->by_address, location.address);
	if (index == NO_INDEX) {
		index = (uint32_t)resolver->locations.count;
		VEC_PUSH(&resolver->locations, resolve(resolver, module, location.address));
		index_map_put(&module->by_address, location.address, index);
	}
	return resolver->locations.items[index];
}

void resolver_forget_overwritten_files(struct resolver *resolver)
{
	VEC_FOREACH(module, &resolver->modules) {
		const struct elf_file *file = module->sampled->file;
		if (module->symbolizer && file && elf_file_is_overwritten(file))
			symbolizer_free(TAKE(module->symbolizer));
	}
}

void resolver_note_shortfalls(struct resolver *resolver)
{
	VEC_FOREACH(module, &resolver->modules) {
		if (!module->is_open)
			continue;
		const char *shortfall =
			module->symbolizer ? symbolizer_shortfall(module->symbolizer) : UNREADABLE;
		if (shortfall)
			profile_set_fact(resolver->profile, (struct fact){.subject = FACT_OF_MODULE,
									  .index = module->id.index,
									  .name = FACT_SHORTFALL,
									  .text = shortfall});
	}
}

void resolver_release(struct resolver *resolver)
{
	VEC_FOREACH(module, &resolver->modules) {
		symbolizer_release(&module->symbolizer);
		index_map_release(&module->by_address);
	}
	index_map_release(&resolver->unknown.by_address);
	vec_release(&resolver->modules);
	vec_release(&resolver->locations);
	vec_release(&resolver->frames);
	vec_release(&resolver->found);
}
