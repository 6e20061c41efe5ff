#include "symbols/unwinder.h"

#include "symbols/unwinding/frame_record.h"
#include "symbols/unwinding/frame_step.h"
#include "symbols/unwinding/unwind_rules.h"

enum {
	/// Steps that do not lead up the stack: off a signal stack, or out of a coroutine.
	MAX_DESCENTS = 64,
	/// A return address that is further from a frame which may switch stacks is on another one.
	MAX_SWITCHING_FRAME_BYTES = 256,
};

struct descent {
	uint64_t rsp;
	uint64_t rip;
	size_t frame_count;
};

struct walk {
	const struct address_space *space;
	struct frame_state state;
	/// The mapping that holds the current frame's code, or NULL.
	const struct code_mapping *mapping;
	/// The current frame is waiting for a call to return.
	bool in_call;
	code_location_list *frames;
	struct descent *descents;
	size_t descent_count;
};

static void find_mapping(struct walk *walk)
{
	uint64_t runtime_addr = walk->state.values[UNWIND_RIP] - walk->in_call;
	const struct code_mapping *last = walk->mapping;
	if (!last || runtime_addr < last->start || runtime_addr >= last->end)
		walk->mapping = address_space_find(walk->space, runtime_addr);
}

/// Adds the current frame, and returns its rules, or NULL.
static const struct packed_rules *add_frame(struct walk *walk)
{
	const struct code_mapping *mapping = walk->mapping;
	struct code_point point = {
		.resume_vaddr = walk->state.values[UNWIND_RIP] - (mapping ? mapping->load_bias : 0),
		.in_call = walk->in_call,
	};
	const struct packed_rules *rules =
		mapping && mapping->table ? unwind_table_rules(mapping->table, point) : NULL;
	if (rules && (rules->traits & FRAME_PLANTED))
		point.in_call = false;
	VEC_PUSH(walk->frames,
		 (struct code_location){.module = mapping ? mapping->module : NO_INDEX,
					.address = code_point_address(point)});
	return rules;
}

/// A walk can only go round in circles by making the same descent twice.
static bool note_descent(struct walk *walk)
{
	struct descent descent = {.rsp = walk->state.values[UNWIND_RSP],
				  .rip = walk->state.values[UNWIND_RIP],
				  .frame_count = walk->frames->count};
	for (size_t i = 0; i < walk->descent_count; i++) {
		if (walk->descents[i].rsp == descent.rsp && walk->descents[i].rip == descent.rip) {
			walk->frames->count = walk->descents[i].frame_count;
			return frame_state_stop(&walk->state, UNWIND_CORRUPT);
		}
	}
	if (walk->descent_count == MAX_DESCENTS)
		return frame_state_stop(&walk->state, UNWIND_TOO_DEEP);
	walk->descents[walk->descent_count++] = descent;
	return true;
}

static bool apply_rules(struct walk *walk, const struct packed_rules *rules)
{
	switch (rules->kind) {
	case PACKED_FROM_RSP:
	case PACKED_FROM_RBP:
		return frame_step_packed(&walk->state, rules);
	case PACKED_ELSEWHERE:
		return frame_step(&walk->state, unwind_table_unpack(walk->mapping->table, rules),
				  walk->mapping->load_bias);
	case PACKED_ROOT:
		return frame_state_stop(&walk->state, UNWIND_COMPLETE);
	default:
		return frame_state_stop(&walk->state, UNWIND_NO_RULE);
	}
}

static void undo_replaced_return(struct walk *walk)
{
	const struct stack_memory *memory = walk->state.memory;
	uint64_t *rip = &walk->state.values[UNWIND_RIP];
	*rip = memory->find_return(memory->process_context, walk->mapping, *rip);
	find_mapping(walk);
}

static bool move_to_caller(struct walk *walk, const struct packed_rules *rules)
{
	if (!apply_rules(walk, rules))
		return false;
	walk->in_call = !(rules->traits & FRAME_INTERRUPTS);
	find_mapping(walk);
	if (walk->state.memory->find_return && walk->mapping && walk->in_call)
		undo_replaced_return(walk);
	return walk->mapping || !walk->in_call || frame_state_stop(&walk->state, UNWIND_CORRUPT);
}

/// A thread whose rax is not known is blocked, and a child has had no chance to block yet.
static bool is_child_of_clone(const struct frame_state *state)
{
	struct frame_state copy = *state;
	uint64_t result;
	return frame_state_register(&copy, UNWIND_RAX, &result) && result == 0;
}

/// For rules that were worked out from the code: the caller has to bear them out.
static bool move_to_verified_caller(struct walk *walk, const struct packed_rules *rules)
{
	struct frame_state *state = &walk->state;
	bool needs_rbp = rules->traits & FRAME_NEEDS_FRAME_POINTER;
	bool uses_rbp = needs_rbp || rules->kind == PACKED_FROM_RBP;
	uint64_t rbp = 0;
	if (needs_rbp && !frame_state_register(state, UNWIND_RBP, &rbp))
		return false;
	if (!move_to_caller(walk, rules))
		return false;

	const struct code_mapping *mapping = walk->mapping;
	if ((needs_rbp && state->values[UNWIND_RSP] - rbp != FRAME_RECORD_BYTES) ||
	    !mapping->table ||
	    !unwind_table_is_return_address(mapping->table,
					    state->values[UNWIND_RIP] - mapping->load_bias))
		return frame_state_stop(state, UNWIND_NO_RULE);
	state->result.frame_pointer_steps += uses_rbp;
	return true;
}

static bool move_across_stacks(struct walk *walk, const struct packed_rules *rules)
{
	struct frame_state *state = &walk->state;
	uint64_t reach = state->result.reach;
	if (move_to_caller(walk, rules))
		return true;
	if (state->result.end == UNWIND_NO_MEMORY &&
	    state->result.reach - state->values[UNWIND_RSP] > MAX_SWITCHING_FRAME_BYTES) {
		state->result.end = UNWIND_COMPLETE;
		state->result.reach = reach;
	}
	return false;
}

/// For a frame that is found from rbp, when that is not known.
static bool move_by_frame_size(struct walk *walk, const struct packed_rules *rules)
{
	struct frame_state *state = &walk->state;
	uint32_t size_bytes;
	if (!walk->in_call || rules->cfa_offset != FRAME_RECORD_BYTES ||
	    !unwind_table_frame_size(walk->mapping->table,
				     state->values[UNWIND_RIP] - walk->mapping->load_bias,
				     &size_bytes))
		return frame_state_stop(state, UNWIND_NO_REGISTER);
	state->values[UNWIND_RBP] = state->values[UNWIND_RSP] + size_bytes;
	state->known |= 1U << UNWIND_RBP;
	state->saved &= ~(1U << UNWIND_RBP);
	return move_to_verified_caller(walk, rules) || frame_state_stop(state, UNWIND_NO_REGISTER);
}

static bool move_by_traits(struct walk *walk, const struct packed_rules *rules)
{
	if (rules->kind == PACKED_FROM_RBP && !(walk->state.known >> UNWIND_RBP & 1))
		return move_by_frame_size(walk, rules);
	if (LIKELY(!(rules->traits &
		     (FRAME_AFTER_CLONE | FRAME_DERIVED | FRAME_MAY_SWITCH_STACKS))))
		return move_to_caller(walk, rules);
	if ((rules->traits & FRAME_AFTER_CLONE) && is_child_of_clone(&walk->state))
		return frame_state_stop(&walk->state, UNWIND_COMPLETE);
	if (rules->traits & FRAME_DERIVED)
		return move_to_verified_caller(walk, rules);
	if (rules->traits & FRAME_MAY_SWITCH_STACKS)
		return move_across_stacks(walk, rules);
	return move_to_caller(walk, rules);
}

static bool move_by_frame_pointer(struct walk *walk)
{
	static const struct packed_rules record = {
		.kind = PACKED_FROM_RBP,
		.cfa_offset = FRAME_RECORD_BYTES,
		// In the order of PACKED_REGISTERS.
		.slots = {PACKED_SLOT_LOST, FRAME_RECORD_BYTES / WORD_BYTES, PACKED_SLOT_LOST,
			  PACKED_SLOT_LOST, PACKED_SLOT_LOST, PACKED_SLOT_LOST},
	};
	if (!frame_record_is_own(&walk->state, walk->space, walk->in_call))
		return false;
	walk->state.result.frame_pointer_steps++;
	return move_to_caller(walk, &record);
}

static bool step_to_caller(struct walk *walk, const struct packed_rules *rules)
{
	struct frame_state *state = &walk->state;
	uint64_t callee_rsp = state->values[UNWIND_RSP];
	if (!walk->mapping)
		return frame_state_stop(state, UNWIND_NO_RULE);
	bool has_rules = rules && rules->kind != PACKED_NONE;
	if (!(has_rules ? move_by_traits(walk, rules) : move_by_frame_pointer(walk)))
		return false;
	if (walk->frames->count == UNWIND_MAX_FRAMES)
		return frame_state_stop(state, UNWIND_TOO_DEEP);
	return state->values[UNWIND_RSP] > callee_rsp || note_descent(walk);
}

static void fetch_trail(const struct stack_memory *memory)
{
	VEC_FOREACH(place, memory->trail)
		if (stack_memory_holds(memory, *place))
			__builtin_prefetch(memory->bytes + (*place - memory->start));
	memory->trail->count = 0;
}

struct unwind_result unwind(const struct address_space *space,
			    const struct unwind_registers *registers, struct stack_memory *memory,
			    code_location_list *frames)
{
	struct descent descents[MAX_DESCENTS];
	struct walk walk = {
		.space = space,
		.state = {.known = registers->known | 1 << UNWIND_RSP | 1 << UNWIND_RIP,
			  .memory = memory,
			  .result.reach = registers->values[UNWIND_RSP]},
		.frames = frames,
		.descents = descents,
	};
	memcpy(walk.state.values, registers->values, sizeof(walk.state.values));
	frames->count = 0;
	find_mapping(&walk);
	if (memory->trail)
		fetch_trail(memory);
	while (step_to_caller(&walk, add_frame(&walk)))
		if (memory->trail)
			VEC_PUSH(memory->trail, walk.state.values[UNWIND_RSP] - WORD_BYTES);
	return walk.state.result;
}
