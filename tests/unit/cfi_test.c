/// Our reading of call frame information against libdw's, over whole system libraries.
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "support.h"
#include "symbols/unwinding/cfi_program.h"

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

static void expect_same_expression(const struct register_rule *rule, const Dwarf_Op *operations)
{
	assert_int_equal(rule->expression[0], operations[0].atom);
	struct cursor in = cursor_over(rule->expression + 1, rule->expression_bytes - 1);
	int64_t offset = 0;
	if (operations[0].atom >= DW_OP_breg0 && operations[0].atom <= DW_OP_breg31) {
		assert_true(cursor_signed_varint(&in, &offset));
		assert_int_equal(offset, operations[0].number);
	}
}

static void expect_same_cfa(Dwarf_Frame *frame, const struct register_rule *rule)
{
	Dwarf_Op *operations;
	size_t count;
	assert_int_equal(dwarf_frame_cfa(frame, &operations, &count), 0);
	if (rule->kind == RULE_IS_EXPRESSION) {
		expect_same_expression(rule, operations);
		return;
	}
	assert_int_equal(count, 1);
	assert_int_equal(operations[0].atom, DW_OP_bregx);
	assert_int_equal(operations[0].number, rule->base);
	assert_int_equal(operations[0].number2, rule->offset);
}

/// libdw spells each rule as an expression, which for most starts with the CFA.
static void expect_same_rule(Dwarf_Frame *frame, int number, const struct register_rule *rule)
{
	Dwarf_Op storage[3];
	Dwarf_Op *operations;
	size_t count;
	assert_int_equal(dwarf_frame_register(frame, number, storage, &operations, &count), 0);
	bool is_value = count > 0 && operations[count - 1].atom == DW_OP_stack_value;
	switch (rule->kind) {
	case RULE_DEFAULT:
	case RULE_UNDEFINED:
		assert_int_equal(count, number == UNWIND_RSP ? 2 : 0);
		break;
	case RULE_REGISTER:
		assert_int_equal(count > 0 ? operations[0].number : (Dwarf_Word)number, rule->base);
		break;
	case RULE_AT_OFFSET:
	case RULE_IS_OFFSET:
		assert_int_equal(is_value, rule->kind == RULE_IS_OFFSET);
		assert_int_equal(count - is_value, rule->offset ? 2 : 1);
		assert_int_equal(operations[0].atom, DW_OP_call_frame_cfa);
		assert_int_equal(rule->offset ? operations[1].number : 0, rule->offset);
		break;
	default:
		assert_int_equal(is_value, rule->kind == RULE_IS_EXPRESSION);
		expect_same_expression(rule,
				       operations + (operations[0].atom == DW_OP_call_frame_cfa));
	}
}

static void expect_same_rules(struct cfi_section *section, Dwarf_Frame *frame, uint64_t elf_vaddr)
{
	struct cfi_entry entry;
	struct frame_rules rules;
	assert_true(cfi_section_find(section, elf_vaddr, &entry));
	assert_true(cfi_program_run(section, &entry, elf_vaddr, &rules));
	bool is_signal_frame;
	dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	assert_int_equal(is_signal_frame, (rules.traits & FRAME_INTERRUPTS) != 0);
	expect_same_cfa(frame, &rules.cfa);
	for (int number = 0; number < UNWIND_REGISTER_COUNT; number++)
		expect_same_rule(frame, number, &rules.registers[number]);
}

/// Checks both ends of every range of rules, and that there are none in between.
static void expect_same_as_libdw(const char *path, bool uses_search_table)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	assert_ok(elf_file_open(path, &file));
	AUTO(cfi_section_release) struct cfi_section section = cfi_section_eh_frame(file);
	assert_true(section.search_table.size > 0);
	if (!uses_search_table)
		section.search_table.size = 0;
	GElf_Shdr text;
	GElf_Phdr code;
	assert_non_null(elf_file_find_section(file, ".text", &text));
	assert_true(elf_file_code_segment(file, text.sh_addr, &code));

	Dwarf_CFI *reference = dwarf_getcfi_elf(elf_file_handle(file));
	size_t ranges = 0;
	for (uint64_t start = code.p_vaddr, end; start < code.p_vaddr + code.p_filesz;
	     start = end) {
		AUTO(memory_release) Dwarf_Frame *frame = NULL;
		struct cfi_entry entry;
		end = start + 1;
		if (dwarf_cfi_addrframe(reference, start, &frame) != 0) {
			assert_false(cfi_section_find(&section, start, &entry));
			continue;
		}
		dwarf_frame_info(frame, NULL, &end, NULL);
		expect_same_rules(&section, frame, start);
		expect_same_rules(&section, frame, end - 1);
		ranges++;
	}
	dwarf_cfi_end(reference);
	print_message("%zu ranges agree in %s\n", ranges, path);
	assert_true(ranges > 1000);
}

static void rules_agree_with_libdw(void **state)
{
	(void)state;
	expect_same_as_libdw(LIBRARIES "libc.so.6", true);
	expect_same_as_libdw(LIBRARIES "ld-linux-x86-64.so.2", true);
	expect_same_as_libdw(LIBRARIES "libstdc++.so.6", true);
}

static void own_index_finds_what_the_search_table_does(void **state)
{
	(void)state;
	expect_same_as_libdw(LIBRARIES "libc.so.6", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_agree_with_libdw),
		cmocka_unit_test(own_index_finds_what_the_search_table_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
