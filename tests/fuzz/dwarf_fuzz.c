/// Lines, scopes and inlined calls from the damaged debug information of a small C++ program.
#include <sys/param.h>

#include "changed_file.h"
#include "symbols/symbolizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	STEP_BYTES = 5
};

static const char *const SECTIONS[] = {
	".debug_info", ".debug_abbrev",	  ".debug_line",	".debug_str",
	".debug_addr", ".debug_rnglists", ".debug_str_offsets", ".gnu_debuglink",
};

static bool wants_every_file(void *context, const char *path)
{
	(void)context;
	return path;
}

/// Returns the most frames at any address.
static size_t resolve_everywhere(struct symbolizer *symbolizer, const GElf_Shdr *code)
{
	size_t most_frames = 0;
	AUTO(vec_release) source_frame_list frames = {0};
	for (uint64_t offset = 0; offset < code->sh_size; offset += STEP_BYTES) {
		symbolizer_resolve(symbolizer, code->sh_addr + offset, &frames);
		VEC_FOREACH(frame, &frames)
			assert(frame->name && frame->file);
		most_frames = MAX(most_frames, frames.count);
	}
	return most_frames;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer contents = file_contents(FUZZ_SAMPLE_ELF);
	change_sections(&contents, SECTIONS, ARRAY_LENGTH(SECTIONS), cursor_over(bytes, size));
	AUTO(elf_file_release) struct elf_file *file = open_contents(&contents);
	GElf_Shdr code;
	bool has_code = elf_file_find_section(file, ".text", &code);
	assert(has_code);

	struct debug_search search = {.path = FUZZ_SAMPLE_ELF, .root_fd = -1};
	AUTO(elf_file_release) struct elf_file *separate = NULL;
	error_free(debug_file_find(file, &search, &separate));

	AUTO(symbolizer_release) struct symbolizer *symbolizer = symbolizer_for_file(file, &search);
	size_t most_frames = resolve_everywhere(symbolizer, &code);
	assert(most_frames > 1 || size > 0);
	AUTO(code_survey_release) struct code_survey survey = {.wants_file = wants_every_file};
	symbolizer_survey(symbolizer, &survey);
	return 0;
}
