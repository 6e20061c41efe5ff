/// Unwinding by damaged rules: .eh_frame, .debug_frame, Go's table, and the code itself.
///
/// The input is a list of changes to those parts of a small real program. It also serves as an
/// expression.
#include <assert.h>

#include "base/file.h"
#include "symbols/unwinding/cfi_expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	STACK = 0x10000,
	STACK_WORDS = 64,
	/// Walks start this far apart.
	STRIDE_BYTES = 29,
};

struct change {
	uint16_t offset;
	uint8_t part;
	uint8_t value;
};

static struct elf_file *open_image(const struct buffer *image)
{
	struct elf_file *file = NULL;
	error_free(elf_file_open_memory(image->bytes, image->size, "sample", &file));
	return file;
}

static void damage(struct buffer *image, struct cursor changes)
{
	static const char *const parts[] = {".eh_frame_hdr", ".eh_frame", ".debug_frame",
					    ".gopclntab",    ".text",	  ".dynamic"};
	AUTO(elf_file_release) struct elf_file *intact = open_image(image);
	for (struct change change; cursor_copy(&changes, sizeof(change), &change);) {
		GElf_Shdr part;
		bool found = elf_file_find_section(intact, parts[change.part % ARRAY_LENGTH(parts)],
						   &part);
		assert(found);
		image->bytes[part.sh_offset + change.offset % part.sh_size] = change.value;
	}
}

static void walk_from_everywhere(const struct elf_file *file, size_t first_offset)
{
	GElf_Shdr text;
	bool found = elf_file_find_section(file, ".text", &text);
	assert(found);
	AUTO(unwind_table_release) struct unwind_table *table = unwind_table_new(file);
	AUTO(address_space_release) struct address_space space = {0};
	address_space_map(&space, (struct code_mapping){.end = UINT64_MAX, .table = table});

	uint64_t stack[STACK_WORDS];
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = text.sh_addr + (first_offset + i * STRIDE_BYTES) % text.sh_size;
	AUTO(vec_release) code_location_list frames = {0};
	for (size_t offset = first_offset; offset < text.sh_size; offset += STRIDE_BYTES) {
		struct unwind_registers registers = {
			.values = {[UNWIND_RIP] = text.sh_addr + offset,
				   [UNWIND_RSP] = STACK,
				   [UNWIND_RBP] = STACK + WORD_BYTES},
			.known = UINT32_MAX};
		struct stack_memory memory = {
			.start = STACK, .bytes = (const uint8_t *)stack, .size = sizeof(stack)};
		struct unwind_result result = unwind(&space, &registers, &memory, &frames);
		assert(result.end < UNWIND_END_COUNT);
		assert(frames.count >= 1 && frames.count <= UNWIND_MAX_FRAMES);
	}
}

static void evaluate(const uint8_t *bytes, size_t size)
{
	struct stack_memory memory = {.bytes = bytes, .size = size};
	struct frame_state state = {.known = CALLEE_SAVED_MASK, .memory = &memory};
	struct register_rule rule = rule_expression(RULE_IS_EXPRESSION, bytes, size);
	uint64_t value = 0;
	if (!cfi_expression_evaluate(&rule, &value, 0, &state, &value))
		assert(state.result.end != UNWIND_COMPLETE);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	evaluate(bytes, size);
	AUTO(buffer_release) struct buffer image = {0};
	struct error *err = file_read(FUZZ_SAMPLE_ELF, &image);
	assert(!err);
	damage(&image, cursor_over(bytes, size));
	AUTO(elf_file_release) struct elf_file *file = open_image(&image);
	if (file)
		walk_from_everywhere(file, size % STRIDE_BYTES);
	return 0;
}
