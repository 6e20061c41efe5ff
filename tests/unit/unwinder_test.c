/// The unwinder on made-up stacks: where and why it stops, expressions, and the address space.
#include <dwarf.h>
#include <ucontext.h>

#include "support.h"
#include "symbols/unwinding/cfi_expression.h"

// Code that never runs. A label marks the place that a test is about.
__asm__(".pushsection .text\n"
	".macro place name; .globl \\name; \\name:; .endm\n"
	".cfi_startproc; .cfi_undefined rip; nop; place in_root; nop; nop; .cfi_endproc\n"
	".cfi_startproc; nop; place in_plain; nop; nop; .cfi_endproc\n"
	".cfi_startproc; .cfi_def_cfa rbp, 16; .cfi_offset rbp, -16\n"
	"nop; place in_framed; nop; nop; .cfi_endproc\n"
	".cfi_startproc; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; nop\n"
	".cfi_def_cfa_offset 8; place after_pop; nop; .cfi_endproc\n"
	".cfi_startproc; nop; .cfi_offset rbp, -16; place in_red_zone; nop; .cfi_endproc\n"
	"nop; place signal_return; mov $15, %rax; syscall; place after_signal_return; hlt\n"
	"place without_rules; ret\n"
	".popsection");
extern const char in_root[], in_plain[], in_framed[], after_pop[], in_red_zone[], without_rules[];
extern const char signal_return[], after_signal_return[];
extern const char executable_start[] __asm__("__executable_start");

enum {
	STACK = 0x7000,
	NO_RBP = 0,
};

struct fixture {
	struct elf_file *file;
	struct unwind_table *table;
	struct address_space space;
	code_location_list frames;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = memory_new(1, sizeof(*fixture));
	assert_ok(elf_file_open("/proc/self/exe", &fixture->file));
	fixture->table = unwind_table_new(fixture->file);
	bool is_movable = elf_file_header(fixture->file)->e_type == ET_DYN;
	address_space_map(
		&fixture->space,
		(struct code_mapping){.start = (uint64_t)in_root - 1,
				      .end = (uint64_t)without_rules + 1,
				      .load_bias = is_movable ? (uint64_t)executable_start : 0,
				      .table = fixture->table});
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	unwind_table_free(fixture->table);
	elf_file_close(fixture->file);
	address_space_release(&fixture->space);
	vec_release(&fixture->frames);
	free(fixture);
	return 0;
}

static struct unwind_result walk(struct fixture *fixture, const char *rip, uint64_t rbp,
				 const void *const *stack, size_t size)
{
	struct unwind_registers registers = {
		.values = {[UNWIND_RIP] = (uint64_t)rip, [UNWIND_RSP] = STACK, [UNWIND_RBP] = rbp},
		.known = rbp == NO_RBP ? 0 : 1 << UNWIND_RBP};
	struct stack_memory memory = {
		.start = STACK, .bytes = (const uint8_t *)stack, .size = size};
	return unwind(&fixture->space, &registers, &memory, &fixture->frames);
}

#define EXPECT_WALK(rip, rbp, stack, expected_end, frame_count)                                   \
	do {                                                                                      \
		assert_int_equal(walk(*state, rip, rbp, stack, sizeof(stack)).end, expected_end); \
		assert_int_equal(((struct fixture *)*state)->frames.count, frame_count);          \
	} while (0)

static void short_copy_says_which_address_is_missing(void **state)
{
	const void *stack[] = {in_plain, in_plain};
	EXPECT_WALK(in_plain, NO_RBP, stack, UNWIND_NO_MEMORY, 3);
	assert_int_equal(walk(*state, in_plain, NO_RBP, stack, sizeof(stack)).reach,
			 STACK + sizeof(stack));
}

static void unknown_register_matters_only_when_needed(void **state)
{
	const void *plain[] = {in_plain, in_root};
	EXPECT_WALK(in_plain, NO_RBP, plain, UNWIND_COMPLETE, 3);
	const void *framed[] = {in_framed, NULL, in_root};
	EXPECT_WALK(in_plain, NO_RBP, framed, UNWIND_NO_REGISTER, 2);
	EXPECT_WALK(in_plain, STACK + WORD_BYTES, framed, UNWIND_COMPLETE, 3);
}

static void slot_below_rsp_is_popped_unless_in_the_red_zone(void **state)
{
	const void *stack[] = {in_framed, NULL, in_root};
	EXPECT_WALK(after_pop, STACK + WORD_BYTES, stack, UNWIND_COMPLETE, 3);
	EXPECT_WALK(in_red_zone, STACK + WORD_BYTES, stack, UNWIND_NO_MEMORY, 2);
}

static void return_to_nowhere_is_not_a_frame(void **state)
{
	const void *stack[] = {NULL};
	EXPECT_WALK(in_plain, NO_RBP, stack, UNWIND_CORRUPT, 1);
	EXPECT_WALK(NULL, NO_RBP, stack, UNWIND_NO_RULE, 1);
}

static void derived_caller_has_to_follow_a_call(void **state)
{
	const void *stack[] = {in_plain, in_root};
	EXPECT_WALK(without_rules, NO_RBP, stack, UNWIND_NO_RULE, 1);
}

static void signal_return_needs_no_rules_even_in_its_system_call(void **state)
{
	const size_t registers = offsetof(ucontext_t, uc_mcontext.gregs) / WORD_BYTES;
	const void *in_handler[32] = {signal_return};
	in_handler[1 + registers + REG_RIP] = in_root;
	EXPECT_WALK(in_plain, NO_RBP, in_handler, UNWIND_COMPLETE, 3);
	const void *in_kernel[32] = {0};
	in_kernel[registers + REG_RIP] = in_root;
	EXPECT_WALK(after_signal_return, NO_RBP, in_kernel, UNWIND_COMPLETE, 2);
}

static void circular_frame_pointers_end_the_walk(void **state)
{
	const void *stack[] = {(void *)STACK, in_framed};
	EXPECT_WALK(in_framed, STACK, stack, UNWIND_CORRUPT, 2);
}

static void endless_recursion_stops_at_the_limit(void **state)
{
	static const void *stack[UNWIND_MAX_FRAMES + 1];
	for (size_t i = 0; i < ARRAY_LENGTH(stack); i++)
		stack[i] = in_plain;
	EXPECT_WALK(in_plain, NO_RBP, stack, UNWIND_TOO_DEEP, UNWIND_MAX_FRAMES);
	stack[UNWIND_MAX_FRAMES - 2] = in_root;
	EXPECT_WALK(in_plain, NO_RBP, stack, UNWIND_COMPLETE, UNWIND_MAX_FRAMES);
}

/// Returns the value, or else why there is none.
static int64_t evaluate(const uint8_t *code, size_t size)
{
	const uint64_t word = 0x1122334455667788;
	struct stack_memory memory = {.start = STACK, .bytes = (const uint8_t *)&word, .size = 8};
	struct frame_state state = {
		.values[UNWIND_RSP] = STACK, .known = 1 << UNWIND_RSP, .memory = &memory};
	struct register_rule rule = rule_expression(RULE_IS_EXPRESSION, code, size);
	uint64_t value;
	return cfi_expression_evaluate(&rule, NULL, 0, &state, &value)
		       ? (int64_t)value
		       : INT64_MIN + state.result.end;
}

#define EXPECT_VALUE(expected, ...)                                                            \
	assert_int_equal(evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})), \
			 expected)

static void expressions_follow_the_standard(void **state)
{
	(void)state;
	EXPECT_VALUE(-2, DW_OP_const2s, 0xfe, 0xff);
	EXPECT_VALUE(0xfffe, DW_OP_const2u, 0xfe, 0xff);
	EXPECT_VALUE(-3, DW_OP_consts, 0x79, DW_OP_lit2, DW_OP_div);
	EXPECT_VALUE(-4, DW_OP_consts, 0x79, DW_OP_lit1, DW_OP_shra);
	EXPECT_VALUE(1, DW_OP_const1s, 0xff, DW_OP_lit0, DW_OP_lt);
	EXPECT_VALUE(3, DW_OP_lit2, DW_OP_lit5, DW_OP_swap, DW_OP_minus);
	EXPECT_VALUE(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
	EXPECT_VALUE(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2);
	EXPECT_VALUE(7, DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9);
	EXPECT_VALUE(0x7788, DW_OP_breg7, 0, DW_OP_deref_size, 2);
}

static void expressions_say_why_they_fail(void **state)
{
	(void)state;
	EXPECT_VALUE(INT64_MIN + UNWIND_NO_REGISTER, DW_OP_breg6, 0);
	EXPECT_VALUE(INT64_MIN + UNWIND_NO_MEMORY, DW_OP_breg7, 1, DW_OP_deref);
	EXPECT_VALUE(INT64_MIN + UNWIND_CORRUPT, DW_OP_skip, 0xfd, 0xff);
	EXPECT_VALUE(INT64_MIN + UNWIND_CORRUPT, DW_OP_lit1, DW_OP_lit0, DW_OP_mod);
	EXPECT_VALUE(INT64_MIN + UNWIND_CORRUPT, DW_OP_lit1, DW_OP_plus);
}

static void later_mappings_replace_earlier_ones(void **state)
{
	(void)state;
	enum {
		ADDRESSES = 64
	};
	AUTO(address_space_release) struct address_space space = {0};
	AUTO(address_space_release) struct address_space copy = {0};
	uint32_t owners[ADDRESSES] = {0};
	uint64_t seed = 1;
	for (uint32_t module = 1; module < 300; module++) {
		uint64_t start = test_random(&seed, ADDRESSES);
		uint64_t end = start + test_random(&seed, ADDRESSES - start) / (1 + module % 8);
		address_space_map(&space, (struct code_mapping){
						  .start = start, .end = end, .module = module});
		address_space_copy(&space, &copy);
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			if (start <= address && address < end)
				owners[address] = module;
			const struct code_mapping *found = address_space_find(&copy, address);
			assert_int_equal(found ? found->module : 0, owners[address]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_copy_says_which_address_is_missing),
		cmocka_unit_test(unknown_register_matters_only_when_needed),
		cmocka_unit_test(slot_below_rsp_is_popped_unless_in_the_red_zone),
		cmocka_unit_test(return_to_nowhere_is_not_a_frame),
		cmocka_unit_test(derived_caller_has_to_follow_a_call),
		cmocka_unit_test(signal_return_needs_no_rules_even_in_its_system_call),
		cmocka_unit_test(circular_frame_pointers_end_the_walk),
		cmocka_unit_test(endless_recursion_stops_at_the_limit),
		cmocka_unit_test(expressions_follow_the_standard),
		cmocka_unit_test(expressions_say_why_they_fail),
		cmocka_unit_test(later_mappings_replace_earlier_ones),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
