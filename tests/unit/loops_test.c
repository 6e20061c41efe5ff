#include "own_code.h"

#include "sched/loops.h"
#include "symbols/unwinder.h"

// clang-format off
__asm__(".text\n"
	"nest:          xor %r9d, %r9d\n"
	"nest_outer:    mov %rdi, %rcx\n"
	"nest_inner:    mov (%rcx), %rax\n"
	"nest_loaded:   test %rax, %rax\n"
	"               je nest_joined\n"
	"nest_rare:     imul %rax, %rdx\n"
	"               sub $1, %r10\n"
	"nest_joined:   add $64, %rcx\n"
	"               cmp %rcx, %rsi\n"
	"               jne nest_inner\n"
	"nest_next:     dec %r8\n"
	"               jne nest_outer\n"
	"               syscall\n"
	"nest_returned: ret\n"
	"nest_end:\n"

	"plain:         push %rbp\n"
	"               mov %rsp, %rbp\n"
	"               jmp plain_test\n"
	"plain_body:    mov -8(%rbp), %rax\n"
	"plain_local:   mov (%rax), %rax\n"
	"plain_loaded:  addq $1, -8(%rbp)\n"
	"plain_test:    cmpq $9, -8(%rbp)\n"
	"               jb plain_body\n"
	"               leave\n"
	"               ret\n"
	"plain_end:\n"

	"table:         nop\n"
	"table_head:    add $1, %rbx\n"
	"               jmp *(%rdi,%rbx,8)\n"
	"table_case:    call plain\n"
	"               jmp table_head\n"
	"table_exit:    ret\n"
	"table_end:\n");
// clang-format on

extern const char nest[], nest_outer[], nest_inner[], nest_loaded[], nest_rare[], nest_joined[],
	nest_next[], nest_returned[], nest_end[], plain[], plain_body[], plain_local[],
	plain_loaded[], plain_test[], plain_end[], table[], table_head[], table_case[],
	table_exit[], table_end[];

static struct function_loops *read_loops(void **state, const char *start, const char *end)
{
	return function_loops_new(*state, own_vaddr(start), own_vaddr(end));
}

static struct loop_site site(struct function_loops *loops, const char *label)
{
	struct loop_site found;
	assert_true(function_loops_site(loops, own_vaddr(label), &found));
	return found;
}

static void an_instruction_belongs_to_its_innermost_loop(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, nest, nest_end);
	assert_ptr_equal(site(loops, nest_inner).loop, site(loops, nest_rare).loop);
	assert_ptr_equal(site(loops, nest_outer).loop, site(loops, nest_next).loop);
	assert_ptr_not_equal(site(loops, nest_outer).loop, site(loops, nest_inner).loop);
	assert_true(site(loops, nest_outer).loop->repeats);
	assert_false(site(loops, nest).loop->repeats);
	assert_false(function_loops_site(loops, own_vaddr(nest_inner) + 1, &(struct loop_site){0}));
}

static void code_that_may_be_skipped_is_a_stretch_of_its_own(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, nest, nest_end);
	assert_int_equal(site(loops, nest_joined).stretch_vaddr, own_vaddr(nest_inner));
	assert_true(site(loops, nest_joined).stretch_has_access);
	assert_int_equal(site(loops, nest_rare).stretch_vaddr, own_vaddr(nest_rare));
	assert_false(site(loops, nest_rare).stretch_has_access);
}

static void a_counter_changes_in_every_iteration(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, nest, nest_end);
	struct loop_counter inner = site(loops, nest_inner).loop->counter;
	assert_int_equal(inner.number, UNWIND_RCX);
	assert_int_equal(inner.bound, UNWIND_RSI);
	assert_false(inner.counts_down);
	struct loop_counter outer = site(loops, nest_outer).loop->counter;
	assert_int_equal(outer.number, UNWIND_R8);
	assert_int_equal(outer.bound, NOT_A_REGISTER);
	assert_true(outer.counts_down);
}

static void waits_show_on_the_next_instruction(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, nest, nest_end);
	assert_false(site(loops, nest_inner).shows_access);
	assert_true(site(loops, nest_loaded).shows_access);
	assert_false(site(loops, nest_next).follows_system_call);
	assert_true(site(loops, nest_returned).follows_system_call);
}

static void unoptimised_code_has_loops_but_its_variables_are_no_accesses(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, plain, plain_end);
	assert_int_equal(site(loops, plain_body).stretch_vaddr, own_vaddr(plain_test));
	assert_int_equal(site(loops, plain_body).loop->counter.number, NOT_A_REGISTER);
	assert_false(site(loops, plain_local).shows_access);
	assert_true(site(loops, plain_loaded).shows_access);
}

static void a_loop_may_lead_through_a_jump_table_and_a_call(void **state)
{
	AUTO(function_loops_release)
	struct function_loops *loops = read_loops(state, table, table_end);
	const struct code_loop *loop = site(loops, table_head).loop;
	assert_ptr_equal(site(loops, table_case).loop, loop);
	assert_false(site(loops, table_exit).loop->repeats);
	assert_int_equal(loop->counter.number, UNWIND_RBX);
	assert_true(loop->written & 1U << UNWIND_RDI);
	assert_false(loop->written & 1U << UNWIND_R15);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_instruction_belongs_to_its_innermost_loop),
		cmocka_unit_test(code_that_may_be_skipped_is_a_stretch_of_its_own),
		cmocka_unit_test(a_counter_changes_in_every_iteration),
		cmocka_unit_test(waits_show_on_the_next_instruction),
		cmocka_unit_test(unoptimised_code_has_loops_but_its_variables_are_no_accesses),
		cmocka_unit_test(a_loop_may_lead_through_a_jump_table_and_a_call),
	};
	return cmocka_run_group_tests(tests, own_file_open, own_file_close);
}
