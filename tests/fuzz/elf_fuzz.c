/// Reading an ELF file, naming its functions and planning their patches.
#include "causal/hazards.h"
#include "changed_file.h"
#include "symbols/code_references.h"
#include "symbols/source_map.h"
#include "symbols/symbolizer.h"
#include "target/plan_builder.h"
#include "target/stand_ins.h"
#include "trace/module_notes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void examine(const struct elf_file *file)
{
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	AUTO(source_map_release) struct source_map *sources = source_map_new(file, NULL);
	AUTO(prologue_finder_release)
	struct prologue_finder finder = {.file = file, .table = table};
	AUTO(plan_builder_release) struct plan_builder builder = {0};
	elf_file_needs_library(file, "libc");
	VEC_FOREACH(piece, &table->pieces) {
		struct source_position position = source_map_function(sources, piece->elf_vaddr);
		free(symbol_demangle(table->functions.items[piece->function].symbol,
				     position.file));
		struct prologue prologue;
		if (!prologue_find_for_tracing(&finder, piece, &prologue))
			plan_builder_add(&builder, &prologue, 0);
	}

	AUTO(vec_release) code_reference_list references = {0};
	code_references_find(file, table, NULL, &references);
	VEC_FOREACH(reference, &references)
		assert(reference->from < table->functions.count &&
		       (reference->to < table->functions.count || reference->symbol));
}

static bool wants_every_file(void *context, const char *path)
{
	(void)context;
	return path;
}

static void symbolize(const struct elf_file *file)
{
	enum {
		CODE_BYTES = 4096,
		STEP_BYTES = 13,
	};
	struct debug_search search = {.path = elf_file_path(file), .root_fd = -1};
	AUTO(symbolizer_release) struct symbolizer *symbolizer = symbolizer_for_file(file, &search);
	AUTO(vec_release) source_frame_list frames = {0};
	GElf_Shdr first_code;
	if (elf_file_find_section(file, ".init", &first_code))
		for (uint64_t offset = 0; offset < CODE_BYTES; offset += STEP_BYTES)
			symbolizer_resolve(symbolizer, first_code.sh_addr + offset, &frames);

	AUTO(code_survey_release) struct code_survey survey = {.wants_file = wants_every_file};
	symbolizer_survey(symbolizer, &survey);
	for (size_t i = 1; i < survey.bounds.count; i++)
		assert(survey.bounds.items[i - 1].elf_vaddr < survey.bounds.items[i].elf_vaddr);
	if (survey.bounds.count == 0)
		return;
	AUTO(stand_ins_release)
	struct stand_ins stand_ins =
		stand_ins_find(file, survey.bounds.items[survey.bounds.count / 2].elf_vaddr, 2);
	assert(stand_ins.places.count == 1 || stand_ins.places.count == 2);
}

static void take_notes(const struct elf_file *file)
{
	AUTO(profile_release) struct profile profile = {0};
	AUTO(recording_release) struct recording recording = {.profile = &profile};
	module_notes_take(file, &recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer contents = file_contents(FUZZ_SAMPLE_ELF);
	change_bytes(&contents, cursor_over(bytes, size));
	AUTO(passing_file_release)
	struct passing_file changed = passing_file_of(contents.bytes, contents.size);
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(changed.path, &file));
	if (file) {
		examine(file);
		symbolize(file);
		hazard_find(file);
		take_notes(file);
	}
	return 0;
}
