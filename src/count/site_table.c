#include "count/site_table.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/facts.h"
#include "profile/stacks.h"

#define GENERATED "[generated]"
#define SIGNAL "[signal]"
#define UNREADABLE \
	"it was deleted or replaced, cannot be read, or is not ELF; keep it in place while counting"

enum {
	/// Addresses are looked up by such pieces, since their neighbours come next.
	PAGE_ADDRESSES = 64,
	USUAL_SITES_PER_PAGE = 8,
};

/// By address: the site's index plus one, or 0.
struct site_page {
	uint32_t sites[PAGE_ADDRESSES];
};

struct code_module {
	struct module_id id;
	/// NULL for generated code, and if the file is gone.
	struct elf_file *file;
	/// NULL if the file is gone.
	struct symbolizer *symbolizer;

	struct index_map page_by_number;
	uint64_t last_page_number;
	uint32_t last_page;

	/// What the symbolizer said last, and the ids for it. Its symbol is NULL at first.
	struct source_frame last_source;
	struct function_id last_function;
	struct frame_id last_frame;
	uint64_t last_address;
	uint64_t last_reach;
};

static struct elf_file *open_unchanged(const struct count_mapping *mapping)
{
	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return elf_file_open_vdso();
	AUTO(fd_close) int fd = file_open_in_root(-1, mapping->path);
	struct stat info;
	if (fd < 0 || fstat(fd, &info) != 0 || (uint64_t)info.st_size != mapping->file_size_bytes ||
	    clock_ns_of(info.st_mtim) != mapping->file_modified_ns)
		return NULL;
	struct elf_file *file = NULL;
	error_free(elf_file_open_fd(fd, mapping->path, &file));
	return file;
}

/// A child of fork that lists no generated code itself runs its parent's.
static char *find_perf_map(const struct count_header *process)
{
	AUTO(memory_release) char *own = string_format("/tmp/perf-%d.map", process->pid);
	if (process->forked && access(own, F_OK) != 0)
		return string_format("/tmp/perf-%d.map", process->parent_pid);
	return TAKE(own);
}

static struct code_module *module_new(struct site_table *table, const char *path,
				      struct elf_file *file)
{
	struct code_module *module = memory_new(1, sizeof(*module));
	module->id = profile_intern_module(
		table->profile, (struct module){path, file ? elf_file_build_id(file) : ""});
	module->file = file;
	module->last_page = NO_INDEX;
	VEC_PUSH(&table->modules, module);
	return module;
}

static struct code_module *find_generated(struct site_table *table,
					  const struct count_header *process)
{
	AUTO(memory_release) char *map_path = find_perf_map(process);
	uint32_t index = string_table_intern(&table->keys, map_path);
	if (index == table->modules.count)
		module_new(table, GENERATED, NULL)->symbolizer =
			symbolizer_for_perf_map(-1, map_path);
	return table->modules.items[index];
}

static struct code_module *find_file(struct site_table *table, const struct count_mapping *mapping)
{
	AUTO(memory_release)
	char *key = string_format("%" PRIu64 " %" PRIu64 " %s", mapping->file_size_bytes,
				  mapping->file_modified_ns, mapping->path);
	uint32_t index = string_table_intern(&table->keys, key);
	if (index < table->modules.count)
		return table->modules.items[index];

	struct code_module *module = module_new(table, mapping->path, open_unchanged(mapping));
	struct debug_search search = {
		.path = mapping->path,
		.root_fd = -1,
		.folders = table->debug_folders,
		.use_debuginfod = table->use_debuginfod,
		.skips_inlining = true,
	};
	if (module->file)
		module->symbolizer = symbolizer_for_file(module->file, &search);
	return module;
}

struct code_mapping site_table_map(struct site_table *table, const struct count_header *process,
				   const struct count_mapping *mapping)
{
	if (!*mapping->path)
		return (struct code_mapping){find_generated(table, process), 0};
	struct code_mapping found = {find_file(table, mapping),
				     mapping->start - mapping->file_offset};
	if (found.module->file)
		elf_file_load_bias(found.module->file, mapping->start, mapping->file_offset,
				   &found.bias);
	return found;
}

void site_table_expect(struct site_table *table, size_t count)
{
	VEC_RESERVE_MANY(&table->profile->sites, count);
	VEC_RESERVE_MANY(&table->pages, count / USUAL_SITES_PER_PAGE);
}

static uint32_t *find_place(struct site_table *table, struct code_module *module, uint64_t address)
{
	uint64_t number = address / PAGE_ADDRESSES;
	if (module->last_page == NO_INDEX || number != module->last_page_number) {
		module->last_page_number = number;
		module->last_page = index_map_get(&module->page_by_number, number);
	}
	if (module->last_page == NO_INDEX) {
		module->last_page = table->pages.count;
		index_map_put(&module->page_by_number, number, module->last_page);
		VEC_PUSH(&table->pages, (struct site_page){0});
	}
	return &table->pages.items[module->last_page].sites[address % PAGE_ADDRESSES];
}

/// The symbolizer keeps one copy of each string.
static bool is_same_function(const struct source_frame *a, const struct source_frame *b)
{
	return a->symbol == b->symbol && a->function_file == b->function_file &&
	       a->function_line == b->function_line && a->ordinal == b->ordinal;
}

static struct function_id intern_function(struct profile *profile, const struct code_module *module,
					  const struct source_frame *source, bool is_named)
{
	struct function_id id =
		profile_intern_function(profile, (struct function){
							 .module = module->id,
							 .symbol = source->symbol,
							 .name = source->name,
							 .file = source->function_file,
							 .line = source->function_line,
							 .ordinal = source->ordinal,
						 });
	if (!is_named)
		profile_set_function_number(profile, id, FACT_UNRESOLVED, 1);
	return id;
}

/// Returns false if the address has no name.
static bool describe(struct site_table *table, const struct code_module *module, uint64_t address,
		     struct source_frame *out)
{
	if (!module->symbolizer) {
		*out = (struct source_frame){.function_file = "", .file = "", .is_unbounded = true};
		return false;
	}
	bool is_named = symbolizer_resolve(module->symbolizer, address, &table->found);
	*out = VEC_LAST(&table->found);
	out->file = table->found.items[0].file;
	out->line = table->found.items[0].line;
	return is_named;
}

static struct frame_id find_frame(struct site_table *table, struct code_module *module,
				  uint64_t address, bool is_called)
{
	struct profile *profile = table->profile;
	struct source_frame *last = &module->last_source;
	if (address - module->last_address < module->last_reach)
		return module->last_frame;
	struct source_frame source;
	bool is_named = describe(table, module, address, &source);
	bool continues = last->is_unbounded && !is_called && address > module->last_address;
	module->last_address = address;
	module->last_reach = source.reach_bytes;
	if (source.is_unbounded && continues)
		return module->last_frame;
	if (!source.symbol) {
		const char *path = profile->modules.items[module->id.index].path;
		AUTO(memory_release)
		char *name = string_format("%s+0x%" PRIx64, path_base_name(path), address);
		source.symbol = source.name = string_table_keep(&profile->strings, name);
	}

	if (!is_same_function(&source, last))
		module->last_function = intern_function(profile, module, &source, is_named);
	else if (source.file == last->file && source.line == last->line)
		return module->last_frame;
	*last = source;
	module->last_frame = profile_intern_frame(
		profile, (struct frame){module->last_function, source.file, source.line, false});
	return module->last_frame;
}

struct site_id site_table_find(struct site_table *table, struct code_mapping mapping,
			       const struct counted_instruction *instruction)
{
	struct code_module *module = mapping.module;
	uint64_t address = instruction->runtime_addr - mapping.bias;
	uint32_t *place = find_place(table, module, address);
	if (*place)
		return (struct site_id){*place - 1};

	struct frame_id frame = find_frame(table, module, address, instruction->is_called);
	VEC_RESERVE(&table->profile->sites, table->profile->sites.count + 1);
	struct code_site *site = &table->profile->sites.items[table->profile->sites.count++];
	*site = (struct code_site){.address = address, .frame = frame};
	struct cursor code = cursor_over(instruction->bytes, instruction->length);
	if ((instruction->bytes || (module->file && elf_file_code(module->file, address, &code))) &&
	    cursor_copy(&code, instruction->length, site->bytes))
		site->length = instruction->length;
	*place = table->profile->sites.count;
	return (struct site_id){*place - 1};
}

struct site_id site_table_signal(struct site_table *table)
{
	if (table->has_signal_site)
		return table->signal_site;
	struct profile *profile = table->profile;
	struct function function = {
		.module = profile_intern_module(profile, (struct module){KERNEL_MODULE_PATH, ""}),
		.symbol = SIGNAL,
		.name = SIGNAL,
	};
	struct frame frame = {.function = profile_intern_function(profile, function)};
	table->has_signal_site = true;
	table->signal_site.index = profile->sites.count;
	VEC_PUSH(&profile->sites,
		 (struct code_site){.frame = profile_intern_frame(profile, frame)});
	return table->signal_site;
}

void site_table_note_shortfalls(struct site_table *table)
{
	VEC_FOREACH(entry, &table->modules) {
		const struct code_module *module = *entry;
		const char *shortfall =
			module->symbolizer ? symbolizer_shortfall(module->symbolizer) : UNREADABLE;
		if (shortfall)
			profile_set_fact(table->profile,
					 (struct fact){FACT_OF_MODULE, module->id.index,
						       FACT_SHORTFALL, .text = shortfall});
	}
}

void site_table_release(struct site_table *table)
{
	VEC_FOREACH(entry, &table->modules) {
		struct code_module *module = *entry;
		symbolizer_release(&module->symbolizer);
		elf_file_release(&module->file);
		index_map_release(&module->page_by_number);
		free(module);
	}
	vec_release(&table->modules);
	string_table_release(&table->keys);
	vec_release(&table->pages);
	vec_release(&table->found);
}
