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
static struct cursor dynamic_names(const struct elf_file *file)
{
	uint64_t elf_vaddr = 0;
	uint64_t size = 0;
	struct cursor rest;
	struct cursor names;
	bool found = elf_file_dynamic_value(file, DT_STRTAB, &elf_vaddr) &&
		     elf_file_dynamic_value(file, DT_STRSZ, &size) &&
		     elf_file_loaded_bytes(file, elf_vaddr, &rest) &&
		     cursor_slice(&rest, size, &names);
	return found ? names : cursor_over("", 0);
}

/// True for a stripped program with texts that only a runtime has.
static bool hides_runtime(const struct elf_file *file)
{
	struct cursor constants;
	return !elf_file_section(file, ".symtab", &constants) &&
	       elf_file_dynamic_value(file, DT_DEBUG, &(uint64_t){0}) &&
	       elf_file_section(file, ".rodata", &constants) &&
	       (mentions(constants, "\nlibgomp: ") || mentions(constants, "KMP_FORKJOIN_BARRIER"));
}

static void warn_of_unseen_regions(const struct elf_file *file, const char *cause,
				   const char *remedy, struct recording *recording)
{
	recording_warn(recording,
		       error_hint(error_new("the OpenMP regions of %s are not followed: %s",
					    elf_file_path(file), cause),
				  "%s", remedy));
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

struct module_notes module_notes_take(const struct elf_file *file, struct recording *recording)
{
	struct module_notes notes = {0};
	note_annotations(file, &notes);

	bool is_runtime = watch_list_has_openmp(file);
	struct cursor names = dynamic_names(file);
	if (is_runtime) {
		note_runtime(file, &notes);
		if (!notes.get_member || !notes.get_team_size)
			warn_of_unseen_regions(file,
					       "it lacks omp_get_thread_num or omp_get_num_threads",
					       "link the runtime dynamically", recording);
	} else if (mentions(names, "GOMP_parallel_end")) {
		warn_of_unseen_regions(file, "it is from GCC before 4.9", "compile it again",
				       recording);
	} else if (!mentions(names, "GOMP_") && !mentions(names, "__kmpc_")) {
		if (hides_runtime(file))
			warn_of_unseen_regions(file,
					       "its runtime is linked statically, and stripped",
					       "trace a copy with symbols", recording);
		return notes;
	}
	note_code(file, &notes);
	struct module module = {.path = elf_file_path(file), .build_id = elf_file_build_id(file)};
	notes.profile_module = profile_intern_module(recording->profile, module).index;
	return notes;
}
