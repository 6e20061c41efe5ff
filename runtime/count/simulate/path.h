/// A *path* is all that a pass from a tree's root to one edge asks of the models, gathered from the
/// blocks' plans in the form that is quickest to replay.
#pragma once

#include "simulate/plan.h"

struct fetch {
	uint64_t address;
	uint32_t slot;
	uint8_t size_bytes;
	/// It starts in the line that was fetched last, which it need not touch again, and ends in
	/// the next.
	bool runs_on;
};

struct branch {
	/// All that the predictor reads of it.
	uint16_t address;
	bool is_taken;
	uint32_t slot;
};

/// A part of a path. Within it the fetches are replayed first, which only the last level can tell.
struct stretch {
	const struct fetch *fetches;
	const struct access *accesses;
	const struct branch *branches;
	uint32_t fetch_count;
	uint32_t access_count;
	uint32_t branch_count;
	/// If a `rep` instruction ends the stretch: its block, and the stretch after it.
	const struct block *repeat;
	const struct stretch *next;
};

enum {
	/// The events before this one are the same on each pass.
	FIRST_VARYING_EVENT = EVENT_I1_MISSES
};

struct path {
	/// Of the edge.
	uint32_t slot;
	uint32_t word_count;
	/// How often it has been replayed, until it is compiled.
	uint32_t passes;
	uint64_t instruction_count;
	uint64_t fixed_events[FIRST_VARYING_EVENT];
	struct stretch first;

	/// For the indirect branch at its end, if it has one and branches are simulated.
	uint32_t indirect_slot;
	uint64_t indirect_address;
	/// Where the edge leads, if it always leads to one place.
	uint64_t target;

	bool returns;
	/// Of the function that the edge calls, or 0.
	uint32_t frame_slot;
	/// The parts that this function belongs to.
	uint64_t parts;
};

/// By an edge's slot. An entry is NULL until path_build().
extern struct path **paths;

void paths_init(void);
/// `pc` is where the thread is going, which is needed unless the edge was defined with a target
/// or is a return.
struct path *path_build(uint32_t slot, uint64_t pc);

static inline struct path *path_of_edge(uint32_t slot, uint64_t pc)
{
	struct path *path = __atomic_load_n(&paths[slot], __ATOMIC_ACQUIRE);
	return path ? path : path_build(slot, pc);
}
