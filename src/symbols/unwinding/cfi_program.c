#include "symbols/unwinding/cfi_program.h"

#include <dwarf.h>

enum {
	MAX_REMEMBERED = 16,
	/// Three opcodes have their first operand in their low bits.
	EMBEDDED_OPERAND = 0x3f,
};

struct machine {
	const struct cfi_section *section;
	const struct cfi_entry *entry;
	struct cursor in;
	uint64_t location;
	struct frame_rules *rules;
	/// The last offset of the CFA, which outlasts a spell as an expression.
	int64_t cfa_offset;
	/// The largest frame so far, or INT64_MAX once its size has been out of sight.
	int64_t largest_frame;
	/// The rules after the common entry's instructions; NULL until then.
	const struct frame_rules *initial;
	struct frame_rules *remembered;
	size_t remembered_count;
};

/// How an operand gives an offset.
enum offset_form {
	OFFSET_BYTES,
	OFFSET_FACTORED,
	OFFSET_SIGNED_FACTORED,
	OFFSET_NEGATED_FACTORED,
};

static bool read_offset(struct machine *machine, enum offset_form form, int64_t *out)
{
	uint64_t value;
	if (form == OFFSET_SIGNED_FACTORED ? !cursor_signed_varint(&machine->in, (int64_t *)&value)
					   : !cursor_varint(&machine->in, &value))
		return false;
	if (form != OFFSET_BYTES)
		value *= (uint64_t)machine->entry->data_alignment;
	*out = (int64_t)(form == OFFSET_NEGATED_FACTORED ? -value : value);
	return true;
}

static bool read_expression(struct machine *machine, enum rule_kind kind, struct register_rule *out)
{
	uint64_t size;
	struct cursor code;
	if (!cursor_varint(&machine->in, &size) || !cursor_slice(&machine->in, size, &code))
		return false;
	*out = rule_expression(kind, code.bytes, code.size);
	return true;
}

/// Rules for vector and control registers are dropped.
static bool set_rule(struct machine *machine, uint64_t number, struct register_rule rule)
{
	if (number < UNWIND_REGISTER_COUNT)
		machine->rules->registers[number] = rule;
	return true;
}

static bool set_offset_rule(struct machine *machine, uint64_t number, enum rule_kind kind,
			    enum offset_form form)
{
	struct register_rule rule = {.kind = (uint8_t)kind};
	return read_offset(machine, form, &rule.offset) && set_rule(machine, number, rule);
}

static bool restore_rule(struct machine *machine, uint64_t number)
{
	if (!machine->initial || number >= UNWIND_REGISTER_COUNT)
		return set_rule(machine, number, (struct register_rule){0});
	return set_rule(machine, number, machine->initial->registers[number]);
}

static struct register_rule rule_copy_of(uint64_t number)
{
	if (number >= UNWIND_REGISTER_COUNT)
		return (struct register_rule){.kind = RULE_UNDEFINED};
	return rule_register((uint8_t)number, 0);
}

/// Runs an instruction whose first operand is the register that it gives a rule for.
static bool run_register_instruction(struct machine *machine, uint8_t opcode)
{
	uint64_t number;
	if (!cursor_varint(&machine->in, &number))
		return false;
	uint64_t other;
	struct register_rule rule;
	switch (opcode) {
	case DW_CFA_offset_extended:
		return set_offset_rule(machine, number, RULE_AT_OFFSET, OFFSET_FACTORED);
	case DW_CFA_offset_extended_sf:
		return set_offset_rule(machine, number, RULE_AT_OFFSET, OFFSET_SIGNED_FACTORED);
	case DW_CFA_GNU_negative_offset_extended:
		return set_offset_rule(machine, number, RULE_AT_OFFSET, OFFSET_NEGATED_FACTORED);
	case DW_CFA_val_offset:
		return set_offset_rule(machine, number, RULE_IS_OFFSET, OFFSET_FACTORED);
	case DW_CFA_val_offset_sf:
		return set_offset_rule(machine, number, RULE_IS_OFFSET, OFFSET_SIGNED_FACTORED);
	case DW_CFA_restore_extended:
		return restore_rule(machine, number);
	case DW_CFA_undefined:
		return set_rule(machine, number, (struct register_rule){.kind = RULE_UNDEFINED});
	case DW_CFA_same_value:
		return set_rule(machine, number, rule_copy_of(number));
	case DW_CFA_register:
		return cursor_varint(&machine->in, &other) &&
		       set_rule(machine, number, rule_copy_of(other));
	case DW_CFA_expression:
		return read_expression(machine, RULE_AT_EXPRESSION, &rule) &&
		       set_rule(machine, number, rule);
	case DW_CFA_val_expression:
		return read_expression(machine, RULE_IS_EXPRESSION, &rule) &&
		       set_rule(machine, number, rule);
	default:
		return false;
	}
}

static bool set_cfa_register(struct machine *machine)
{
	uint64_t number;
	if (!cursor_varint(&machine->in, &number) || number >= UNWIND_REGISTER_COUNT)
		return false;
	machine->rules->cfa = rule_register((uint8_t)number, machine->cfa_offset);
	return true;
}

static bool set_cfa_offset(struct machine *machine, enum offset_form form)
{
	if (!read_offset(machine, form, &machine->cfa_offset))
		return false;
	if (machine->rules->cfa.kind == RULE_REGISTER)
		machine->rules->cfa.offset = machine->cfa_offset;
	return true;
}

static bool advance(struct machine *machine, uint64_t delta)
{
	const struct register_rule *cfa = &machine->rules->cfa;
	if (cfa->kind != RULE_REGISTER || cfa->base != UNWIND_RSP)
		machine->largest_frame = INT64_MAX;
	else if (cfa->offset > machine->largest_frame)
		machine->largest_frame = cfa->offset;
	machine->location += delta * machine->entry->code_alignment;
	return true;
}

static bool advance_by_operand(struct machine *machine, size_t size)
{
	uint64_t delta;
	return cursor_integer(&machine->in, size, false, &delta) && advance(machine, delta);
}

static bool remember_state(struct machine *machine)
{
	if (machine->remembered_count == MAX_REMEMBERED)
		return false;
	machine->remembered[machine->remembered_count++] = *machine->rules;
	return true;
}

static bool restore_state(struct machine *machine)
{
	if (machine->remembered_count == 0)
		return false;
	*machine->rules = machine->remembered[--machine->remembered_count];
	if (machine->rules->cfa.kind == RULE_REGISTER)
		machine->cfa_offset = machine->rules->cfa.offset;
	return true;
}

static bool run_instruction(struct machine *machine, uint8_t opcode)
{
	uint8_t operand = opcode & EMBEDDED_OPERAND;
	uint64_t ignored;
	switch (opcode > EMBEDDED_OPERAND ? opcode - operand : opcode) {
	case DW_CFA_advance_loc:
		return advance(machine, operand);
	case DW_CFA_offset:
		return set_offset_rule(machine, operand, RULE_AT_OFFSET, OFFSET_FACTORED);
	case DW_CFA_restore:
		return restore_rule(machine, operand);
	case DW_CFA_nop:
		return true;
	case DW_CFA_set_loc:
		return advance(machine, 0) &&
		       cfi_section_read_address(machine->section, &machine->in,
						machine->entry->address_encoding,
						&machine->location);
	case DW_CFA_advance_loc1:
		return advance_by_operand(machine, sizeof(uint8_t));
	case DW_CFA_advance_loc2:
		return advance_by_operand(machine, sizeof(uint16_t));
	case DW_CFA_advance_loc4:
		return advance_by_operand(machine, sizeof(uint32_t));
	case DW_CFA_remember_state:
		return remember_state(machine);
	case DW_CFA_restore_state:
		return restore_state(machine);
	case DW_CFA_def_cfa:
		return set_cfa_register(machine) && set_cfa_offset(machine, OFFSET_BYTES);
	case DW_CFA_def_cfa_sf:
		return set_cfa_register(machine) && set_cfa_offset(machine, OFFSET_SIGNED_FACTORED);
	case DW_CFA_def_cfa_register:
		return set_cfa_register(machine);
	case DW_CFA_def_cfa_offset:
		return set_cfa_offset(machine, OFFSET_BYTES);
	case DW_CFA_def_cfa_offset_sf:
		return set_cfa_offset(machine, OFFSET_SIGNED_FACTORED);
	case DW_CFA_def_cfa_expression:
		return read_expression(machine, RULE_IS_EXPRESSION, &machine->rules->cfa);
	case DW_CFA_GNU_args_size:
		return cursor_varint(&machine->in, &ignored);
	default:
		return run_register_instruction(machine, opcode);
	}
}

static bool run_until(struct machine *machine, struct cursor instructions, uint64_t elf_vaddr)
{
	machine->in = instructions;
	for (uint8_t opcode; machine->location <= elf_vaddr && cursor_u8(&machine->in, &opcode);)
		if (!run_instruction(machine, opcode))
			return false;
	return true;
}

/// Compilers leave a register's rule in place after popping it. A slot that the frame has never
/// covered is different: it is in the red zone, and in use.
static bool uses_red_zone(const struct machine *machine)
{
	for (unsigned number = 0; number < UNWIND_RIP; number++) {
		const struct register_rule *rule = &machine->rules->registers[number];
		if (rule->kind == RULE_AT_OFFSET && rule->offset < -machine->largest_frame)
			return true;
	}
	return false;
}

bool cfi_program_run(const struct cfi_section *section, const struct cfi_entry *entry,
		     uint64_t elf_vaddr, struct frame_rules *out)
{
	*out = (struct frame_rules){0};
	struct frame_rules remembered[MAX_REMEMBERED];
	struct machine machine = {.section = section,
				  .entry = entry,
				  .location = entry->start,
				  .rules = out,
				  .remembered = remembered};
	if (!run_until(&machine, entry->initial_instructions, elf_vaddr))
		return false;
	struct frame_rules initial = *out;
	machine.initial = &initial;
	if (!run_until(&machine, entry->instructions, elf_vaddr))
		return false;

	advance(&machine, 0);
	if (uses_red_zone(&machine))
		out->traits |= FRAME_USES_RED_ZONE;
	if (entry->is_signal_frame)
		out->traits |= FRAME_INTERRUPTS | FRAME_PLANTED;
	return true;
}
