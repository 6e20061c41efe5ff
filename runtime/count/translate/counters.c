#include "translate/counters.h"

#include "translate/address_map.h"
#include "translate/ledger.h"

uint32_t counters_edge_slots(enum count_edge_kind kind)
{
	uint32_t call_slots = simulation_is_on ? SLOTS_OF(struct simulated_call) : 2;
	return ledger_add_slots(kind == COUNT_EDGE_PLAIN ? 1 : call_slots);
}

static struct count_edge *append_edge(uint32_t slot, const struct block *block, unsigned executed,
				      enum count_edge_kind kind, const struct block *target)
{
	struct count_edge *record = ledger_append(COUNT_RECORD_EDGE, sizeof(*record));
	record->block = block ? block->number : COUNT_NONE;
	record->callee = kind == COUNT_EDGE_PLAIN ? COUNT_NONE : target->number;
	record->slot = slot;
	record->executed = (uint8_t)executed;
	record->kind = kind;
	return record;
}

void counters_define_edge(uint32_t slot, const struct block *block, unsigned executed,
			  enum count_edge_kind kind, const struct block *target)
{
	append_edge(slot, block, executed, kind, target);
	ledger_commit();
	if (simulation_is_on)
		simulation_define_edge(slot, block, executed, kind, target);
}

uint32_t counters_stub_slots(void)
{
	return ledger_add_slots(3);
}

void counters_define_stub_edges(uint32_t slot, const struct block *block, enum count_edge_kind kind,
				const struct block *stub, const struct block *target)
{
	append_edge(slot, block, block->instruction_count, kind, stub)->has_stub_cost = 1;
	append_edge(slot, stub, stub->instruction_count, COUNT_EDGE_TAIL_CALL, target);
	ledger_commit();
}

uint32_t counters_add_plain_edge(const struct block *block, unsigned executed)
{
	uint32_t slot = counters_edge_slots(COUNT_EDGE_PLAIN);
	counters_define_edge(slot, block, executed, COUNT_EDGE_PLAIN, NULL);
	return slot;
}

uint32_t counters_add_repeat(const struct block *block)
{
	uint32_t slot = ledger_add_slots(1);
	struct count_repeat *record = ledger_append(COUNT_RECORD_REPEAT, sizeof(*record));
	record->block = block->number;
	record->slot = slot;
	ledger_commit();
	return slot;
}

void counters_emit(struct code *code, const struct block *block, uint32_t slot)
{
	if (simulation_is_on) {
		simulation_emit_edge(code, block, slot);
		return;
	}
	emit_gs_add(code, slot_offset(slot), 1);
	emit_gs_add(code, slot_offset(COUNT_TOTAL_SLOT), block_path_length(block));
}

void counters_emit_keeping_flags(struct code *code, const struct block *block, uint32_t slot)
{
	if (simulation_is_on) {
		simulation_emit_edge(code, block, slot);
		return;
	}
	emit_spill(code, GUEST_RAX);
	emit_gs_add_through_rax(code, slot_offset(slot), 1);
	emit_gs_add_through_rax(code, slot_offset(COUNT_TOTAL_SLOT), block_path_length(block));
	emit_unspill(code, GUEST_RAX);
}

void counters_emit_rounds(struct code *code, const struct block *block)
{
	if (simulation_is_on) {
		simulation_emit_rounds(block);
		return;
	}
	emit_gs(code, OP_ADD_TO_MEMORY, WIDTH_64, GUEST_RAX, slot_offset(block->repeat_slot));
	emit_gs(code, OP_ADD_TO_MEMORY, WIDTH_64, GUEST_RAX, slot_offset(COUNT_TOTAL_SLOT));
}

void counters_count_part(struct thread_state *state, const struct block *block, unsigned executed)
{
	static struct address_map slots;
	uint32_t instructions = block->instructions_before + executed;
	if (instructions == 0)
		return;
	void **slot = address_map_at(&slots, (uint64_t)block->number << 32 | executed);
	if (!*slot)
		*slot = (void *)(uintptr_t)counters_add_plain_edge(block, executed);
	counters_count(state, (uint32_t)(uintptr_t)*slot, instructions);
}
