#include "translate/frames.h"

#include "simulate/simulation.h"
#include "translate/counters.h"
#include "translate/ledger.h"

#define FIELD(name) ((uint32_t)offsetof(struct count_open_call, name))

enum {
	SLOT_BYTES = sizeof(uint64_t),
	FRAME_SLOTS = sizeof(struct count_open_call) / SLOT_BYTES,
};

/// The end of each thread's list. No stack pointer ever reaches its own.
static uint32_t last_slot;

static struct count_open_call *call_at(struct thread_state *state, uint32_t offset)
{
	return (struct count_open_call *)(state_slots(state) + offset / SLOT_BYTES);
}

void frames_init(void)
{
	last_slot = ledger_add_slots(FRAME_SLOTS);
}

void frames_start_thread(struct thread_state *state)
{
	state->top_frame = last_slot * SLOT_BYTES;
	call_at(state, state->top_frame)->stack_pointer = UINT64_MAX;
}

uint32_t frames_add(void)
{
	uint32_t slot =
		ledger_add_slots(simulation_is_on ? SLOTS_OF(struct simulated_frame) : FRAME_SLOTS);
	struct count_frame *record = ledger_append(COUNT_RECORD_FRAME, sizeof(*record));
	record->slot = slot;
	ledger_commit();
	return slot;
}

// The stack pointer is stored last and cleared first, so that a frame is right whenever the
// process is killed.

void frames_emit_open(struct code *code, uint32_t frame_slot, uint32_t cost_slot,
		      unsigned stub_instructions)
{
	if (simulation_is_on)
		return;
	uint32_t frame = slot_offset(frame_slot);
	emit_gs_test(code, frame + FIELD(stack_pointer));
	uint8_t *recursive = emit_skip(code, IF_NOT_EQUAL);
	emit_gs(code, OP_LOAD, WIDTH_64, GUEST_RAX, slot_offset(COUNT_TOTAL_SLOT));
	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RAX, frame + FIELD(entry_total));
	emit_gs_set(code, frame + FIELD(cost_offset), cost_slot * SLOT_BYTES);
	emit_gs(code, OP_LOAD, WIDTH_32, GUEST_RAX, STATE_OFFSET(top_frame));
	emit_gs(code, OP_STORE, WIDTH_32, GUEST_RAX, frame + FIELD(outer_offset));
	emit_gs_set(code, STATE_OFFSET(top_frame), frame_slot * SLOT_BYTES);
	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RSP, frame + FIELD(stack_pointer));
	if (stub_instructions)
		emit_gs_add(code, slot_offset(cost_slot + 1), stub_instructions);
	emit_skip_end(code, recursive);
}

void frames_emit_compare(struct code *code)
{
	emit_gs(code, OP_LOAD, WIDTH_32, GUEST_RCX, STATE_OFFSET(top_frame));
	emit_gs_based(code, OP_COMPARE, WIDTH_64, GUEST_RSP, GUEST_RCX,
		      SLOTS_OFFSET + FIELD(stack_pointer));
}

void frames_emit_close(struct code *code)
{
	if (simulation_is_on)
		return;
	const uint32_t frame = SLOTS_OFFSET;
	frames_emit_compare(code);
	uint8_t *none = emit_skip(code, IF_BELOW);
	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RDX, STATE_OFFSET(spilled_rdx));
	const uint8_t *again = code->next;
	emit_gs_based(code, OP_LOAD, WIDTH_32, GUEST_RDX, GUEST_RCX, frame + FIELD(cost_offset));
	emit_gs(code, OP_LOAD, WIDTH_64, GUEST_RAX, slot_offset(COUNT_TOTAL_SLOT));
	emit_gs_based(code, OP_SUBTRACT, WIDTH_64, GUEST_RAX, GUEST_RCX,
		      frame + FIELD(entry_total));
	emit_gs_based_set(code, WIDTH_64, GUEST_RCX, frame + FIELD(stack_pointer), 0);
	emit_gs_based(code, OP_LOAD, WIDTH_32, GUEST_RCX, GUEST_RCX, frame + FIELD(outer_offset));
	emit_gs_based(code, OP_ADD_TO_MEMORY, WIDTH_64, GUEST_RAX, GUEST_RDX, SLOTS_OFFSET);
	emit_gs_based(code, OP_COMPARE, WIDTH_64, GUEST_RSP, GUEST_RCX,
		      frame + FIELD(stack_pointer));
	emit_loop(code, IF_NOT_BELOW, again);
	emit_gs(code, OP_STORE, WIDTH_32, GUEST_RCX, STATE_OFFSET(top_frame));
	emit_gs(code, OP_LOAD, WIDTH_64, GUEST_RDX, STATE_OFFSET(spilled_rdx));
	emit_skip_end(code, none);
}

void frames_open(struct thread_state *state, struct frame frame)
{
	uint32_t offset = frame.frame_slot * SLOT_BYTES;
	struct count_open_call *call = call_at(state, offset);
	if (call->stack_pointer || !frame.stack_pointer)
		return;
	call->entry_total = state_slots(state)[COUNT_TOTAL_SLOT];
	call->cost_offset = frame.cost_slot * SLOT_BYTES;
	call->outer_offset = state->top_frame;
	state->top_frame = offset;
	if (simulation_is_on)
		simulation_call_opened(state, frame.frame_slot);
	__atomic_store_n(&call->stack_pointer, frame.stack_pointer, __ATOMIC_RELEASE);
}

bool frames_next(struct thread_state *state, struct frame *frame)
{
	uint32_t offset = frame->frame_slot
				  ? call_at(state, frame->frame_slot * SLOT_BYTES)->outer_offset
				  : state->top_frame;
	const struct count_open_call *call = call_at(state, offset);
	*frame = (struct frame){call->stack_pointer, offset / SLOT_BYTES,
				call->cost_offset / SLOT_BYTES};
	return frame->frame_slot != last_slot;
}

bool frames_close_below(struct thread_state *state, uint64_t stack_pointer)
{
	uint64_t *slots = state_slots(state);
	uint32_t first = state->top_frame;
	for (;;) {
		struct count_open_call *call = call_at(state, state->top_frame);
		if (call->stack_pointer >= stack_pointer)
			return state->top_frame != first;
		__atomic_store_n(&call->stack_pointer, 0, __ATOMIC_RELAXED);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		slots[call->cost_offset / SLOT_BYTES] +=
			slots[COUNT_TOTAL_SLOT] - call->entry_total;
		if (simulation_is_on)
			simulation_call_closed(state, state->top_frame / SLOT_BYTES,
					       call->cost_offset / SLOT_BYTES);
		state->top_frame = call->outer_offset;
	}
}
