/// Cuts a function into regions: sets of blocks that run equally often, such as a loop's body or an
/// arm of a branch. The regions form a tree in which a child runs only if its parent does. Branches
/// that lead to no loop and no call of the program's stay part of the region around them.
#pragma once

#include "predict/flow.h"

struct region {
	/// An earlier region, or NO_INDEX for the first.
	uint32_t parent;
	/// The block through which it is entered.
	uint32_t head;
	/// The block whose runs are the region's: the head, or the body of a loop that tests first.
	uint32_t body;
	/// It holds all the code of the function that only an exception reaches.
	bool is_unwinding;
};

struct block_place {
	/// The nearest block that every way to this one passes, or NO_INDEX.
	uint32_t dominator;
	/// The nearest such block outside the loops that this one is not in, or NO_INDEX.
	uint32_t anchor;
	/// It is entered from one block only, the edges that close loops aside.
	bool has_one_way_in;
	uint32_t region;
};

struct regions {
	VEC(struct region) list;
	/// [blocks]
	struct block_place *places;
	/// The blocks that the entry reaches, each after its dominator.
	VEC(uint32_t) order;
};

/// `flows` are the function's, from flow_analyze(). `has_calls` marks the blocks that call
/// functions of the program. Guard the result with regions_release().
struct regions regions_find(const struct ir_summary *summary,
			    const struct summary_function *function, const struct block_flow *flows,
			    const bool *has_calls);
void regions_release(struct regions *regions);
