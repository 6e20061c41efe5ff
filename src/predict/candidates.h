/// The functions that an indirect call may reach: those whose address is taken, by type, and more
/// narrowly by where the pointer is kept.
#pragma once

#include "base/index_map.h"
#include "base/vec.h"

struct pointer_kind {
	uint32_t type;
	/// A pointer_slot.
	uint32_t slot;
	/// For SLOT_ARGUMENT, the routine that is handed the pointer. Otherwise, or for any,
	/// NO_INDEX.
	uint32_t receiver;
};

struct candidate_set {
	VEC(uint32_t) nodes;
	/// For the user of the sets; starts as NO_INDEX.
	uint32_t hub;
};

/// A zeroed one is empty.
struct callee_sets {
	VEC(struct candidate_set) sets;
	struct index_map by_kind;
	/// Has index_pair(set, node).
	struct index_map members;
};

void callee_sets_add(struct callee_sets *candidates, struct pointer_kind kind, uint32_t node);
/// The smallest set that fits and the set of the whole type, which may be the same. Both are NULL
/// if no function has the type.
void callee_sets_find(const struct callee_sets *candidates, struct pointer_kind kind,
		      struct candidate_set **out_narrow, struct candidate_set **out_wide);
void callee_sets_release(struct callee_sets *candidates);
