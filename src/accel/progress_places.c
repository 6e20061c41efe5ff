#include "accel/progress_places.h"

#include <fcntl.h>
#include <hotseat.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "accel/rewriting/listener.h"
#include "base/file.h"
#include "base/pattern.h"
#include "base/text.h"
#include "symbols/annotation_points.h"
#include "symbols/function_table.h"
#include "target/breakpoint.h"
#include "target/memory_map.h"
#include "target/proc.h"
#include "target/stand_ins.h"

enum {
	NAME_BYTES = 256,
	/// Each has an old and a new entry to be watched.
	MOST_CLONES = BREAKPOINT_MOST / 2,
};

struct module {
	struct elf_file *file;
	uint64_t load_bias;
	uint64_t inode;
};

struct search {
	/// A thread that shows the process's memory.
	pid_t tid;
	/// The executable first.
	VEC(struct module) modules;
	struct progress_places found;
	/// The wanted name is looked for among those that Fortran's points serve.
	bool narrows_points;
};

static void search_release(struct search *search)
{
	VEC_FOREACH(module, &search->modules)
		elf_file_close(module->file);
	vec_release(&search->modules);
	progress_places_release(&search->found);
}

/// Closes the descriptor, which may be -1.
static void add_module(struct search *search, int fd, const struct mapping_news *mapping)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	if (fd >= 0)
		error_free(elf_file_open_fd(fd, mapping->path, &file));
	fd_close(&fd);
	VEC_FOREACH(known, &search->modules)
		if (known->inode == mapping->inode)
			return;
	uint64_t load_bias;
	if (file && elf_file_load_bias(file, mapping->start, mapping->file_offset, &load_bias))
		VEC_PUSH(&search->modules, (struct module){TAKE(file), load_bias, mapping->inode});
}

static void list_modules(struct search *search)
{
	AUTO(memory_release) char *root = string_format("/proc/%d/root", search->tid);
	AUTO(memory_release) char *link = proc_executable_link(search->tid);
	AUTO(fd_close) int root_fd = open(root, O_PATH | O_CLOEXEC);
	AUTO(buffer_release) struct buffer maps = {0};
	char program[PATH_MAX] = "";
	if (readlink(link, program, sizeof(program) - 1) < 0 ||
	    !proc_read(search->tid, "maps", &maps))
		return;
	AUTO(vec_release) VEC(struct mapping_news) libraries = {0};
	char *rest = (char *)maps.bytes;
	for (struct mapping_news mapping; mapping_news_next(&rest, &mapping);) {
		if (strcmp(mapping.path, program) == 0)
			add_module(search, open(link, O_RDONLY | O_CLOEXEC), &mapping);
		else if (mapping.path[0] == '/')
			VEC_PUSH(&libraries, mapping);
	}
	VEC_FOREACH(library, &libraries)
		add_module(search, file_open_in_root(root_fd, library->path), library);
}

static void consider_point(struct search *search, uint64_t runtime_addr, uint32_t kind)
{
	static const uint32_t signature[] = {HOTSEAT_SIGNATURE};
	struct hotseat_point point;
	if (proc_read_memory(search->tid, runtime_addr, sizeof(point), &point) != sizeof(point) ||
	    memcmp(point.signature, signature, sizeof(signature)) != 0 || point.kind != kind)
		return;
	char own_name[NAME_BYTES] = "";
	if (point.name)
		own_name[proc_read_memory(search->tid, (uint64_t)point.name, sizeof(own_name) - 1,
					  own_name)] = '\0';
	// Each of Fortran's procedures has one point for all names.
	const char *name = own_name;
	if (!point.name && search->narrows_points)
		name = search->found.wanted;
	else if (!point.name)
		name = kind == HOTSEAT_KIND_END ? "hotseat_end" : "hotseat_progress";
	if (search->found.wanted && strcmp(search->found.wanted, name) != 0)
		return;
	if (point.listener && !listener_is_ours(search->tid, (uint64_t)point.listener))
		search->found.has_taken_points = true;
	else
		VEC_PUSH(&search->found.points,
			 (struct point_place){runtime_addr, string_copy(name),
					      search->narrows_points});
}

static void find_points(struct search *search, uint32_t kind)
{
	VEC_FOREACH(module, &search->modules) {
		AUTO(vec_release)
		annotation_point_list points = annotation_points_find(module->file);
		VEC_FOREACH(elf_vaddr, &points)
			consider_point(search, module->load_bias + *elf_vaddr, kind);
	}
}

/// Nothing lists the names that Fortran's points serve, but a literal is among the constants.
static bool has_literal(const struct search *search, const char *text)
{
	VEC_FOREACH(module, &search->modules) {
		AUTO(vec_release)
		annotation_point_list points = annotation_points_find(module->file);
		struct cursor constants;
		if ((points.count > 0 || module == search->modules.items) &&
		    elf_file_section(module->file, ".rodata", &constants) &&
		    memmem(constants.bytes, constants.size, text, strlen(text)))
			return true;
	}
	return false;
}

static void find_fortran_points(struct search *search)
{
	if (!has_literal(search, search->found.wanted))
		return;
	search->narrows_points = true;
	find_points(search, HOTSEAT_KIND_PROGRESS);
	find_points(search, HOTSEAT_KIND_END);
}

static bool has_points(const struct search *search)
{
	return search->found.points.count > 0 || search->found.has_taken_points;
}

struct function_place function_place_choose(const struct elf_file *file, uint64_t elf_vaddr,
					    uint64_t load_bias)
{
	// The function's calls cannot stand in for it, as a caller may run in either code.
	AUTO(stand_ins_release) struct stand_ins stand_ins = stand_ins_find(file, elf_vaddr, 0);
	return (struct function_place){load_bias + elf_vaddr, load_bias + stand_ins.places.items[0],
				       stand_ins.has_looping_neighbour};
}

static void find_functions_in(struct search *search, const struct module *module,
			      struct pattern_set *patterns)
{
	AUTO(function_table_release)
	struct function_table *table = function_table_new(module->file);
	struct pattern_module named = {.base_name = path_base_name(elf_file_path(module->file))};
	uint32_t aliased = function_table_find(table, search->found.wanted);
	VEC_FOREACH(piece, &table->pieces) {
		const struct binary_function *function = &table->functions.items[piece->function];
		if (piece->kind != PIECE_WHOLE || text_ends_with(function->symbol, ".resolver") ||
		    search->found.functions.count > MOST_CLONES)
			continue;
		AUTO(memory_release) char *name = symbol_demangle(function->symbol, function->unit);
		if (piece->function == aliased ||
		    pattern_set_match(patterns, named, function->symbol, name))
			VEC_PUSH(&search->found.functions,
				 function_place_choose(module->file, piece->elf_vaddr,
						       module->load_bias));
	}
}

/// For a name that no point has as its own.
static struct error *find_by_name(struct search *search)
{
	const char *wanted = search->found.wanted;
	AUTO(pattern_set_release) struct pattern_set patterns = {0};
	pattern_set_add(&patterns, wanted);
	VEC_FOREACH(module, &search->modules) {
		bool is_executable = module == search->modules.items;
		find_functions_in(search, module, &patterns);
		search->found.are_functions_in_executable =
			is_executable && search->found.functions.count > 0;
		// These go before the libraries, as even the C library has a function `step`.
		if (is_executable && search->found.functions.count == 0)
			find_fortran_points(search);
		if (search->found.functions.count > 0 || has_points(search))
			break;
	}
	if (search->found.functions.count == 0 && !has_points(search))
		return error_hint(
			error_new("the program has no progress point or function '%s'", wanted),
			"`nm -C` lists its functions; one that was inlined cannot be counted");
	if (search->found.functions.count > MOST_CLONES)
		return error_hint(
			error_new("'%s' matches more than %d functions, which is all that "
				  "the processor can watch",
				  wanted, MOST_CLONES),
			"give its whole name, with the parameters, or its symbol");
	return NULL;
}

struct error *progress_places_find(pid_t pid, const char *wanted, struct progress_places *out)
{
	AUTO(search_release) struct search search = {.tid = proc_living_thread(pid)};
	search.found.wanted = wanted ? string_copy(wanted) : NULL;
	list_modules(&search);
	find_points(&search, HOTSEAT_KIND_PROGRESS);
	if (search.found.points.count == 0)
		find_points(&search, HOTSEAT_KIND_END);
	if (wanted && !has_points(&search)) {
		struct error *err = find_by_name(&search);
		if (err)
			return err;
	}
	*out = search.found;
	search.found = (struct progress_places){0};
	return NULL;
}

void progress_places_release(struct progress_places *places)
{
	VEC_FOREACH(point, &places->points)
		free(point->name);
	vec_release(&places->points);
	vec_release(&places->functions);
	free(places->wanted);
	*places = (struct progress_places){0};
}
