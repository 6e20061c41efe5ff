#include "symbols/unwinding/frame_step.h"

#include <dwarf.h>

#include "symbols/unwinding/cfi_expression.h"

enum {
	ALWAYS_KNOWN = 1 << UNWIND_RSP | 1 << UNWIND_RIP
};

/// In an epilogue, rules still give the slots of registers that have their old values back.
static bool is_popped(const struct frame_state *state, uint64_t slot_addr, uint8_t traits)
{
	return slot_addr < state->values[UNWIND_RSP] && !(traits & FRAME_USES_RED_ZONE);
}

bool frame_step_packed(struct frame_state *state, const struct packed_rules *rules)
{
	uint64_t cfa = state->values[UNWIND_RSP];
	if (rules->kind == PACKED_FROM_RBP && !frame_state_register(state, UNWIND_RBP, &cfa))
		return false;
	cfa += (uint64_t)rules->cfa_offset;
	if (!frame_state_read(state, cfa - WORD_BYTES, &state->values[UNWIND_RIP]))
		return false;

	uint32_t saved = 0;
	uint32_t lost = 0;
#pragma GCC unroll PACKED_REGISTER_COUNT
	for (size_t i = 0; i < PACKED_REGISTER_COUNT; i++) {
		// Which registers a frame saves is unpredictable, so this is written without
		// branches.
		uint8_t number = PACKED_REGISTERS[i];
		uint8_t slot = rules->slots[i];
		uint64_t slot_addr = cfa - (uint64_t)slot * WORD_BYTES;
		bool is_saved =
			(slot != PACKED_SLOT_SAME) & !is_popped(state, slot_addr, rules->traits);
		state->values[number] = is_saved ? slot_addr : state->values[number];
		saved |= (uint32_t)is_saved << number;
		lost |= (uint32_t)(slot == PACKED_SLOT_LOST) << number;
	}
	state->saved |= saved;
	state->known = (state->known | saved) & ~lost & (CALLEE_SAVED_MASK | ALWAYS_KNOWN);
	state->values[UNWIND_RSP] = cfa;
	return true;
}

struct step {
	struct frame_state *callee;
	const struct frame_rules *rules;
	uint64_t load_bias;
	uint64_t cfa;
};

/// A value, or the address where it is saved.
struct location {
	uint64_t value;
	bool is_saved;
};

static bool find_cfa(struct step *step)
{
	const struct register_rule *rule = &step->rules->cfa;
	if (rule->kind == RULE_IS_EXPRESSION)
		return cfi_expression_evaluate(rule, NULL, step->load_bias, step->callee,
					       &step->cfa);
	if (rule->kind != RULE_REGISTER)
		return frame_state_stop(step->callee, UNWIND_CORRUPT);
	if (!frame_state_register(step->callee, rule->base, &step->cfa))
		return false;
	step->cfa += (uint64_t)rule->offset;
	return true;
}

static bool locate_in_callee(const struct step *step, unsigned number, struct location *out)
{
	*out = (struct location){step->callee->values[number], step->callee->saved >> number & 1};
	return (step->callee->known >> number & 1) ||
	       frame_state_stop(step->callee, UNWIND_NO_REGISTER);
}

/// GCC gives the slots of a realigned frame relative to rbp, and keeps those rules after popping
/// rbp itself. They then point outside the frame.
static bool is_stale_realigned_slot(const struct step *step, const struct register_rule *rule,
				    uint64_t slot_addr)
{
	return rule->kind == RULE_AT_EXPRESSION && rule->expression_bytes > 0 &&
	       rule->expression[0] == DW_OP_breg0 + UNWIND_RBP && slot_addr >= step->cfa;
}

static bool locate(const struct step *step, unsigned number, struct location *out)
{
	const struct register_rule *rule = &step->rules->registers[number];
	out->is_saved = rule->kind == RULE_AT_OFFSET || rule->kind == RULE_AT_EXPRESSION;
	switch (rule->kind) {
	case RULE_DEFAULT:
		out->value = step->cfa;
		if (register_is_callee_saved(number))
			return locate_in_callee(step, number, out);
		return number == UNWIND_RSP || frame_state_stop(step->callee, UNWIND_NO_RULE);
	case RULE_REGISTER:
		return locate_in_callee(step, rule->base, out);
	case RULE_AT_OFFSET:
	case RULE_IS_OFFSET:
		out->value = step->cfa + (uint64_t)rule->offset;
		break;
	case RULE_AT_EXPRESSION:
	case RULE_IS_EXPRESSION:
		if (!cfi_expression_evaluate(rule, &step->cfa, step->load_bias, step->callee,
					     &out->value))
			return false;
		break;
	default:
		return frame_state_stop(step->callee, UNWIND_NO_RULE);
	}

	// Code with a rule for rsp, such as longjmp, loads registers from elsewhere than its frame.
	bool is_own_frame = step->rules->registers[UNWIND_RSP].kind == RULE_DEFAULT;
	if (out->is_saved && is_own_frame && register_is_callee_saved(number) &&
	    (is_popped(step->callee, out->value, step->rules->traits) ||
	     is_stale_realigned_slot(step, rule, out->value)))
		return locate_in_callee(step, number, out);
	return true;
}

static bool find_value(const struct step *step, unsigned number, uint64_t *out)
{
	struct location location;
	if (!locate(step, number, &location))
		return false;
	*out = location.value;
	return !location.is_saved || frame_state_read(step->callee, location.value, out);
}

bool frame_step(struct frame_state *state, const struct frame_rules *rules, uint64_t load_bias)
{
	struct step step = {.callee = state, .rules = rules, .load_bias = load_bias};
	struct frame_state caller = {.known = ALWAYS_KNOWN, .memory = state->memory};
	if (!find_cfa(&step) || !find_value(&step, UNWIND_RSP, &caller.values[UNWIND_RSP]) ||
	    !find_value(&step, UNWIND_RIP, &caller.values[UNWIND_RIP]))
		return false;

	for (unsigned number = 0; number < UNWIND_RIP; number++) {
		struct location location;
		if (number == UNWIND_RSP || !locate(&step, number, &location))
			continue;
		caller.values[number] = location.value;
		caller.known |= 1U << number;
		caller.saved |= (uint32_t)location.is_saved << number;
	}
	caller.result = state->result;
	*state = caller;
	return true;
}
