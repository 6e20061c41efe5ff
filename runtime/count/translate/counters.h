/// The slots that count edges, as translated code adds to them and as the engine does.
#pragma once

#include "simulate/simulation.h"
#include "translate/block.h"

/// Returns the first of an edge's new slots. Define the edge before any thread can take it.
uint32_t counters_edge_slots(enum count_edge_kind kind);
/// `block` is NULL for a call that no instruction makes.
void counters_define_edge(uint32_t slot, const struct block *block, unsigned executed,
			  enum count_edge_kind kind, const struct block *target);
/// Defines the two edges of a call through a PLT stub, which share their slots. Not for the
/// simulation, which must see the stub run.
uint32_t counters_stub_slots(void);
void counters_define_stub_edges(uint32_t slot, const struct block *block, enum count_edge_kind kind,
				const struct block *stub, const struct block *target);
/// These define a record of the raw file too, and return its slot.
uint32_t counters_add_plain_edge(const struct block *block, unsigned executed);
uint32_t counters_add_repeat(const struct block *block);

/// Counts one pass through the whole of `block` and its ancestors. This changes the flags.
void counters_emit(struct code *code, const struct block *block, uint32_t slot);
/// The same, for when the flags are live. It spills and restores rax.
void counters_emit_keeping_flags(struct code *code, const struct block *block, uint32_t slot);

/// Counts rax further rounds of a `rep` instruction. This changes the flags.
void counters_emit_rounds(struct code *code, const struct block *block);

static inline void counters_count(struct thread_state *state, uint32_t slot, uint64_t instructions)
{
	if (simulation_is_on) {
		simulation_take_edge(state, slot);
		return;
	}
	state_slots(state)[slot]++;
	state_slots(state)[COUNT_TOTAL_SLOT] += instructions;
}

/// Counts a pass that left its tree after `executed` instructions of `block`, by no edge.
void counters_count_part(struct thread_state *state, const struct block *block, unsigned executed);
