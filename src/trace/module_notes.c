#include "trace/module_notes.h"

#include <hotseat.h>
#include <string.h>

#include "symbols/annotation_points.h"
#include "symbols/function_table.h"
#include "trace/watch_list.h"

static void note_annotations(const struct elf_file *file, struct module_notes *notes)
{
	AUTO(vec_release) annotation_point_list points = annotation_points_find(file);
	if (points.count > 0) {
		notes->points_start = points.items[0];
		notes->points_end = VEC_LAST(&points) + sizeof(struct hotseat_point);
	}
}

static bool mentions(struct cursor names, const char *text)
{
	return memmem(names.bytes, cursor_left(&names), text, strlen(text)) != NULL;
}

/// A file need not have section headers, but the loader finds these names in any.
static bool imports_openmp(const struct elf_file *file)
{
	uint64_t elf_vaddr = 0;
	uint64_t size = 0;
	struct cursor rest;
	struct cursor names;
	return elf_file_dynamic_value(file, DT_STRTAB, &elf_vaddr) &&
	       elf_file_dynamic_value(file, DT_STRSZ, &size) &&
	       elf_file_loaded_bytes(file, elf_vaddr, &rest) && cursor_slice(&rest, size, &names) &&
	       (mentions(names, "GOMP_") || mentions(names, "__kmpc_"));
}

static void note_code(const struct elf_file *file, struct module_notes *notes)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		if (!notes->code_end)
			notes->code_start = segment.p_vaddr;
		notes->code_end = segment.p_vaddr + segment.p_memsz;
	}
}

static uint64_t address_of(const struct function_table *table, const char *symbol)
{
	uint32_t function = function_table_find(table, symbol);
	if (function == NO_INDEX)
		return 0;
	return table->pieces.items[table->functions.items[function].main_piece].elf_vaddr;
}

static void note_runtime(const struct elf_file *file, struct module_notes *notes)
{
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	notes->get_member = address_of(table, "omp_get_thread_num");
	notes->get_team_size = address_of(table, "omp_get_num_threads");
}

struct module_notes module_notes_take(const struct elf_file *file, struct profile *profile)
{
	struct module_notes notes = {0};
	note_annotations(file, &notes);

	bool is_runtime = watch_list_has_openmp(file);
	if (!is_runtime && !imports_openmp(file))
		return notes;
	if (is_runtime)
		note_runtime(file, &notes);
	note_code(file, &notes);
	struct module module = {.path = elf_file_path(file), .build_id = elf_file_build_id(file)};
	notes.profile_module = profile_intern_module(profile, module).index;
	return notes;
}
