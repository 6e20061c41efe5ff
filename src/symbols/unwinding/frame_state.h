/// The registers of one frame during a walk, and the memory behind them. A saved register is read
/// only when a rule needs it, so one that is out of reach does no harm until then.
#pragma once

#include "symbols/unwinding/frame_rules.h"

struct frame_state {
	/// For a register in `saved`, the address of its value.
	uint64_t values[UNWIND_REGISTER_COUNT];
	/// Sets of registers. `saved` counts only for those that are `known`.
	uint32_t known;
	uint32_t saved;
	struct stack_memory *memory;
	struct unwind_result result;
};

/// Notes why the walk ends, and returns false. So does each function below when it fails.
static inline bool frame_state_stop(struct frame_state *state, enum unwind_end end)
{
	state->result.end = end;
	return false;
}

static inline bool stack_memory_holds(const struct stack_memory *memory, uint64_t runtime_addr)
{
	return memory->size >= WORD_BYTES &&
	       runtime_addr - memory->start <= memory->size - WORD_BYTES;
}

MUST_CHECK static inline bool frame_state_read(struct frame_state *state, uint64_t runtime_addr,
					       uint64_t *out)
{
	struct stack_memory *memory = state->memory;
	if (!LIKELY(stack_memory_holds(memory, runtime_addr)) &&
	    !(memory->fetch && memory->fetch(memory, runtime_addr) &&
	      stack_memory_holds(memory, runtime_addr))) {
		state->result.reach = runtime_addr;
		return frame_state_stop(state, UNWIND_NO_MEMORY);
	}
	memcpy(out, memory->bytes + (runtime_addr - memory->start), sizeof(*out));
	if (runtime_addr > state->result.reach)
		state->result.reach = runtime_addr;
	return true;
}

MUST_CHECK static inline bool frame_state_register(struct frame_state *state, uint64_t number,
						   uint64_t *out)
{
	if (number >= UNWIND_REGISTER_COUNT || !(state->known >> number & 1))
		return frame_state_stop(state, UNWIND_NO_REGISTER);
	if (state->saved >> number & 1)
		return frame_state_read(state, state->values[number], out);
	*out = state->values[number];
	return true;
}
