#include "symbols/unwinding/cfi_expression.h"

#include <dwarf.h>

enum {
	MAX_VALUES = 64,
	MAX_OPERATIONS = 1000,
	WORD_BITS = 64,
};

struct evaluation {
	struct cursor in;
	struct frame_state *state;
	uint64_t load_bias;
	uint64_t values[MAX_VALUES];
	size_t count;
};

static bool push(struct evaluation *run, uint64_t value)
{
	if (run->count == MAX_VALUES)
		return false;
	run->values[run->count++] = value;
	return true;
}

static bool pop(struct evaluation *run, uint64_t *out)
{
	if (run->count == 0)
		return false;
	*out = run->values[--run->count];
	return true;
}

static bool pick(struct evaluation *run, size_t depth)
{
	return depth < run->count && push(run, run->values[run->count - 1 - depth]);
}

static bool push_constant(struct evaluation *run, size_t size, bool is_signed)
{
	uint64_t value;
	return cursor_integer(&run->in, size, is_signed, &value) && push(run, value);
}

static bool push_register(struct evaluation *run, uint64_t number)
{
	int64_t offset;
	uint64_t value;
	return cursor_signed_varint(&run->in, &offset) &&
	       frame_state_register(run->state, number, &value) &&
	       push(run, value + (uint64_t)offset);
}

static bool dereference(struct evaluation *run, uint64_t address, size_t size)
{
	uint64_t value;
	if (size == 0 || size > WORD_BYTES || !frame_state_read(run->state, address, &value))
		return false;
	return push(run, value & UINT64_MAX >> (WORD_BITS - 8 * size));
}

static bool branch(struct evaluation *run, bool taken)
{
	uint64_t distance;
	return cursor_integer(&run->in, sizeof(int16_t), true, &distance) &&
	       (!taken || cursor_seek(&run->in, cursor_offset(&run->in) + distance));
}

static bool run_binary(struct evaluation *run, uint8_t opcode, uint64_t left, uint64_t right)
{
	int64_t signed_left = (int64_t)left;
	int64_t signed_right = (int64_t)right;
	uint64_t third;
	switch (opcode) {
	case DW_OP_swap:
		return push(run, right) && push(run, left);
	case DW_OP_rot:
		return pop(run, &third) && push(run, right) && push(run, third) && push(run, left);
	case DW_OP_and:
		return push(run, left & right);
	case DW_OP_or:
		return push(run, left | right);
	case DW_OP_xor:
		return push(run, left ^ right);
	case DW_OP_plus:
		return push(run, left + right);
	case DW_OP_minus:
		return push(run, left - right);
	case DW_OP_mul:
		return push(run, left * right);
	case DW_OP_div:
		if (signed_right == -1)
			return push(run, -left);
		return right != 0 && push(run, (uint64_t)(signed_left / signed_right));
	case DW_OP_mod:
		return right != 0 && push(run, left % right);
	case DW_OP_shl:
		return push(run, right < WORD_BITS ? left << right : 0);
	case DW_OP_shr:
		return push(run, right < WORD_BITS ? left >> right : 0);
	case DW_OP_shra:
		return push(run,
			    (uint64_t)(signed_left >> (right < WORD_BITS ? right : WORD_BITS - 1)));
	case DW_OP_eq:
		return push(run, left == right);
	case DW_OP_ne:
		return push(run, left != right);
	case DW_OP_lt:
		return push(run, signed_left < signed_right);
	case DW_OP_le:
		return push(run, signed_left <= signed_right);
	case DW_OP_gt:
		return push(run, signed_left > signed_right);
	case DW_OP_ge:
		return push(run, signed_left >= signed_right);
	default:
		return false;
	}
}

/// Runs an operation that takes values from the stack, of which `top` is the first.
static bool run_with_top(struct evaluation *run, uint8_t opcode, uint64_t top)
{
	uint8_t size;
	uint64_t other;
	switch (opcode) {
	case DW_OP_drop:
		return true;
	case DW_OP_deref:
		return dereference(run, top, WORD_BYTES);
	case DW_OP_deref_size:
		return cursor_u8(&run->in, &size) && dereference(run, top, size);
	case DW_OP_abs:
		return push(run, (int64_t)top < 0 ? -top : top);
	case DW_OP_neg:
		return push(run, -top);
	case DW_OP_not:
		return push(run, ~top);
	case DW_OP_plus_uconst:
		return cursor_varint(&run->in, &other) && push(run, top + other);
	case DW_OP_bra:
		return branch(run, top != 0);
	default:
		return pop(run, &other) && run_binary(run, opcode, other, top);
	}
}

static bool run_operation(struct evaluation *run, uint8_t opcode)
{
	uint8_t depth;
	uint64_t value;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(run, opcode - DW_OP_lit0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(run, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return cursor_varint(&run->in, &value) && push_register(run, value);
	case DW_OP_addr:
		return cursor_u64(&run->in, &value) && push(run, value + run->load_bias);
	case DW_OP_const1u ... DW_OP_const8s:
		// These come in pairs, unsigned then signed, each pair twice the size of the last.
		return push_constant(run, (size_t)1 << (opcode - DW_OP_const1u) / 2,
				     (opcode - DW_OP_const1u) % 2);
	case DW_OP_constu:
		return cursor_varint(&run->in, &value) && push(run, value);
	case DW_OP_consts:
		return cursor_signed_varint(&run->in, (int64_t *)&value) && push(run, value);
	case DW_OP_dup:
		return pick(run, 0);
	case DW_OP_over:
		return pick(run, 1);
	case DW_OP_pick:
		return cursor_u8(&run->in, &depth) && pick(run, depth);
	case DW_OP_skip:
		return branch(run, true);
	case DW_OP_nop:
		return true;
	default:
		return pop(run, &value) && run_with_top(run, opcode, value);
	}
}

bool cfi_expression_evaluate(const struct register_rule *rule, const uint64_t *cfa,
			     uint64_t load_bias, struct frame_state *state, uint64_t *out)
{
	struct evaluation run = {.in = cursor_over(rule->expression, rule->expression_bytes),
				 .state = state,
				 .load_bias = load_bias};
	if (cfa)
		push(&run, *cfa);
	// This is the reason for any failure, unless a read gives another.
	state->result.end = UNWIND_CORRUPT;
	unsigned operations = 0;
	for (uint8_t opcode; cursor_u8(&run.in, &opcode);)
		if (++operations > MAX_OPERATIONS || !run_operation(&run, opcode))
			return false;
	return pop(&run, out);
}
