#include "symbols/code_survey.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/go_table.h"

/// Every Go program has code from this file.
#define GO_SCHEDULER_SOURCE "runtime/proc.go"

void code_survey_add(struct code_survey *survey, uint64_t elf_vaddr)
{
	VEC_PUSH(&survey->bounds, (struct code_bound){elf_vaddr});
}

void code_survey_settle(struct code_survey *survey, const struct elf_file *file)
{
	VEC_SORT_BY(&survey->bounds, elf_vaddr);
	size_t kept = 0;
	GElf_Phdr segment = {0};
	VEC_FOREACH(bound, &survey->bounds) {
		uint64_t elf_vaddr = bound->elf_vaddr;
		if (elf_vaddr == 0 ||
		    (kept && survey->bounds.items[kept - 1].elf_vaddr == elf_vaddr))
			continue;
		GElf_Phdr next;
		if (elf_vaddr - segment.p_vaddr > segment.p_memsz) {
			if (!elf_file_code_segment(file, elf_vaddr, &next))
				continue;
			segment = next;
		}
		survey->bounds.items[kept++] = *bound;
	}
	survey->bounds.count = kept;
}

void code_survey_release(struct code_survey *survey)
{
	vec_release(&survey->bounds);
	string_list_release(&survey->unreadable_units);
}

char *go_source_root(const struct elf_file *file)
{
	struct go_table table;
	if (!go_table_open(file, &table))
		return NULL;
	for (const char *path; cursor_string(&table.files, &path) && *path;)
		if (strcmp(path, GO_SCHEDULER_SOURCE) == 0 ||
		    text_ends_with(path, "/src/" GO_SCHEDULER_SOURCE))
			return string_copy_prefix(path, strlen(path) - strlen(GO_SCHEDULER_SOURCE));
	return string_copy("");
}
