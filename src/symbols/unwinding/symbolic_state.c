#include "symbols/unwinding/symbolic_state.h"

static const struct symbolic_value UNKNOWN = {.kind = SYMBOLIC_UNKNOWN};

struct symbolic_state symbolic_state_initial(void)
{
	struct symbolic_state state = {0};
	for (unsigned number = 0; number < UNWIND_RIP; number++)
		state.registers[number] =
			(struct symbolic_value){.kind = SYMBOLIC_SUM, .base = (uint8_t)number};
	return state;
}

struct symbolic_value symbolic_add(struct symbolic_value value, int64_t amount)
{
	if (value.kind != SYMBOLIC_SUM)
		return UNKNOWN;
	value.offset += amount;
	return value;
}

bool symbolic_equal(struct symbolic_value left, struct symbolic_value right)
{
	return left.kind == right.kind && left.base == right.base && left.offset == right.offset;
}

static struct symbolic_value load(const struct symbolic_state *state, struct symbolic_value address)
{
	if (address.kind != SYMBOLIC_SUM || state->has_lost_store)
		return UNKNOWN;
	for (size_t i = state->store_count; i-- > 0;)
		if (symbolic_equal(state->stores[i].address, address))
			return state->stores[i].value;
	address.kind = SYMBOLIC_LOADED;
	return address;
}

/// Only saves of the caller's registers are kept: nothing else is ever written to their slots.
static void store(struct symbolic_state *state, struct symbolic_value address,
		  struct symbolic_value value)
{
	if (address.kind != SYMBOLIC_SUM || value.kind != SYMBOLIC_SUM || value.offset != 0 ||
	    !register_is_callee_saved(value.base))
		return;
	if (state->store_count == SYMBOLIC_MAX_STORES)
		state->has_lost_store = true;
	else
		state->stores[state->store_count++] = (struct symbolic_store){address, value};
}

static struct symbolic_value address_of(const struct symbolic_state *state,
					const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return UNKNOWN;
	uint8_t base = machine_register_number(operand->mem.base);
	if (base == NOT_A_REGISTER)
		return UNKNOWN;
	return symbolic_add(state->registers[base], operand->mem.disp.value);
}

static struct symbolic_value value_of(const struct symbolic_state *state,
				      const ZydisDecodedOperand *operand)
{
	uint8_t number = machine_operand_register(operand);
	return number != NOT_A_REGISTER ? state->registers[number]
					: load(state, address_of(state, operand));
}

static struct symbolic_value pop(struct symbolic_state *state)
{
	struct symbolic_value *rsp = &state->registers[UNWIND_RSP];
	struct symbolic_value value = load(state, *rsp);
	*rsp = symbolic_add(*rsp, WORD_BYTES);
	return value;
}

/// Runs an instruction that gives a whole register a value that can be followed.
static bool run_assignment(struct symbolic_state *state,
			   const struct machine_instruction *instruction)
{
	uint8_t number = machine_operand_register(&instruction->operands[0]);
	if (instruction->decoded.operand_count_visible == 0 || number == NOT_A_REGISTER)
		return false;
	struct symbolic_value *target = &state->registers[number];
	const ZydisDecodedOperand *source = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_POP:
		*target = pop(state);
		return true;
	case ZYDIS_MNEMONIC_MOV:
		*target = value_of(state, source);
		return true;
	case ZYDIS_MNEMONIC_LEA:
		*target = address_of(state, source);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		*target = symbolic_add(*target, mnemonic == ZYDIS_MNEMONIC_ADD
							? source->imm.value.s
							: -source->imm.value.s);
		return true;
	default:
		return false;
	}
}

static void forget(struct symbolic_state *state, uint32_t registers)
{
	for (unsigned number = 0; number < UNWIND_RIP; number++)
		if (registers >> number & 1)
			state->registers[number] = UNKNOWN;
}

void symbolic_state_run(struct symbolic_state *state, const struct machine_instruction *instruction)
{
	struct symbolic_value *rsp = &state->registers[UNWIND_RSP];
	const ZydisDecodedOperand *operands = instruction->operands;
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	if (run_assignment(state, instruction))
		return;
	if (mnemonic == ZYDIS_MNEMONIC_CALL) {
		forget(state, ~(CALLEE_SAVED_MASK | 1U << UNWIND_RSP));
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSH &&
		   instruction->decoded.operand_width == 8 * WORD_BYTES) {
		struct symbolic_value value = value_of(state, &operands[0]);
		*rsp = symbolic_add(*rsp, -WORD_BYTES);
		store(state, *rsp, value);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		*rsp = state->registers[UNWIND_RBP];
		state->registers[UNWIND_RBP] = pop(state);
	} else {
		if (mnemonic == ZYDIS_MNEMONIC_MOV)
			store(state, address_of(state, &operands[0]),
			      value_of(state, &operands[1]));
		forget(state, machine_instruction_writes(instruction));
	}
}
