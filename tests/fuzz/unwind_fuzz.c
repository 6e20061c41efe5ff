/// Unwinding by damaged rules: .eh_frame, .debug_frame, Go's table, and the code itself. Go's
/// goroutines are found from the last two.
///
/// The input is a list of changes to those parts of a small real program. It also serves as an
/// expression, and as the instructions of a frame.
#include <assert.h>

#include "changed_file.h"
#include "symbols/go_frames.h"
#include "symbols/go_runtime.h"
#include "symbols/unwinding/cfi_expression.h"
#include "symbols/unwinding/cfi_program.h"
#include "symbols/unwinding/frame_step.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	STACK = 0x10000,
	STACK_WORDS = 64,
	/// Walks start this far apart.
	STRIDE_BYTES = 29,
};

static const char *const SECTIONS[] = {".eh_frame_hdr", ".eh_frame", ".debug_frame", ".gopclntab",
				       ".noptrdata",	".text",     ".dynamic"};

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
			// A blocked thread's rbp is not known.
			.known = offset % 2 ? UINT32_MAX : 0};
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

static void run_program(const uint8_t *bytes, size_t size)
{
	// The CFA is rsp + 8, and the return address is below it.
	static const uint8_t at_entry[] = {0x0c, UNWIND_RSP, WORD_BYTES, 0x80 | UNWIND_RIP, 1};
	struct cfi_section section = {.contents = cursor_over(bytes, size)};
	struct cfi_entry entry = {.end = UINT64_MAX,
				  .code_alignment = 1,
				  .data_alignment = -WORD_BYTES,
				  .initial_instructions = cursor_over(at_entry, sizeof(at_entry)),
				  .instructions = section.contents};
	struct frame_rules rules;
	if (!cfi_program_run(&section, &entry, UINT16_MAX, &rules)) {
		assert(size > 0);
		return;
	}
	struct stack_memory memory = {.bytes = bytes, .size = size};
	struct frame_state state = {.known = CALLEE_SAVED_MASK | 1U << UNWIND_RSP,
				    .memory = &memory};
	if (!frame_step(&state, &rules, 0))
		assert(state.result.end < UNWIND_END_COUNT);
}

static void find_go_runtime(const struct elf_file *file, bool is_intact)
{
	struct go_runtime runtime;
	if (go_runtime_find(file, &runtime))
		assert(runtime.status_offset <= GOROUTINE_MOST_STATUS_OFFSET);
	else
		assert(!is_intact);
	AUTO(go_frames_release) struct go_frames go;
	bool has_data = go_frames_open(file, &go) && go.function_data.size > 0;
	assert(has_data || !is_intact);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	evaluate(bytes, size);
	run_program(bytes, size);
	AUTO(buffer_release) struct buffer contents = file_contents(FUZZ_SAMPLE_ELF);
	change_sections(&contents, SECTIONS, ARRAY_LENGTH(SECTIONS), cursor_over(bytes, size));
	AUTO(elf_file_release) struct elf_file *file = open_contents(&contents);
	if (file) {
		walk_from_everywhere(file, size % STRIDE_BYTES);
		find_go_runtime(file, size == 0);
	}
	return 0;
}
