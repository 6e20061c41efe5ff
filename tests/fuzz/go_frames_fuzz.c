/// The lines and inlined calls in a Go program's tables.
///
/// The table has one well-formed function, and the input is all that the function points into.
#include <assert.h>

#include "base/buffer.h"
#include "symbols/go_frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	CODE_BYTES = 32,
	RECORD_OFFSET = 16,
	VALUE_TABLES = 3,
	DATA_OFFSETS = 4,
};

static void write_function(bool has_start_line, struct buffer *out)
{
	const uint32_t index[] = {0, RECORD_OFFSET, CODE_BYTES, 0};
	const uint32_t head[] = {0, 0, 0, 0, 0, /* files */ 1, /* lines */ 1, VALUE_TABLES, 0};
	const uint8_t tail[] = {0, 0, 0, DATA_OFFSETS};
	const uint32_t offsets[VALUE_TABLES + DATA_OFFSETS] = {[2] = /* call indices */ 3};
	buffer_append(out, index, sizeof(index));
	buffer_append(out, head, sizeof(head));
	if (has_start_line)
		buffer_u32(out, 1);
	buffer_append(out, tail, sizeof(tail));
	buffer_append(out, offsets, sizeof(offsets));
}

static bool wants_every_file(void *context, const char *path)
{
	(void)context;
	return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer functions = {0};
	write_function(size % 2, &functions);
	struct cursor input = cursor_over(bytes, size);
	AUTO(go_frames_release)
	struct go_frames go = {
		.table = {.has_start_lines = size % 2,
			  .function_count = 1,
			  .functions = cursor_over(functions.bytes, functions.size),
			  .names = input,
			  .units = input,
			  .files = input,
			  .values = input},
		.function_data = input,
	};
	AUTO(vec_release) go_frame_list frames = {0};
	for (uint64_t elf_vaddr = 0; elf_vaddr <= CODE_BYTES; elf_vaddr++) {
		if (!go_frames_find(&go, elf_vaddr, &frames))
			continue;
		assert(frames.count > 0);
		VEC_FOREACH(frame, &frames)
			assert(strlen(frame->name) <= size && strlen(frame->file) <= size);
	}
	AUTO(code_survey_release) struct code_survey survey = {.wants_file = wants_every_file};
	go_frames_survey(&go, &survey);
	VEC_FOREACH(bound, &survey.bounds)
		assert(bound->elf_vaddr <= CODE_BYTES);
	return 0;
}
