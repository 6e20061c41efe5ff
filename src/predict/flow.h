/// Finds a function's loops, and estimates how often each block runs from the shape of its
/// branches, after Wu and Larus, "Static branch frequency and program profile analysis" (1994).
#pragma once

#include "predict/summary.h"

enum {
	/// Loops that nest more deeply count as part of the loop around them.
	FLOW_MAX_DEPTH = 12
};

struct block_flow {
	/// Runs in one call of the function.
	float log_frequency;
	/// The probability that it runs in one pass through the loops around it.
	float log_chance;
	/// For a block in a loop, the estimated trips of the innermost one.
	float log_trips;
	uint8_t depth;
	/// How many of the loops around it have no constant trip count.
	uint8_t variable_depth;
	/// The counter that ends the innermost loop, or TEST_NONE.
	enum branch_test loop_test;
	bool is_header;
	bool leaves_loop;
	/// Its loop holds no other.
	bool in_innermost_loop;
	/// It fails, or leads only to blocks that do.
	bool is_cold;
	/// Its place in an order in which only the edges that close loops go backwards.
	uint32_t position;
	/// The header of the innermost loop, which for a header is itself, or NO_INDEX.
	uint32_t loop;
	/// For a header, that of the loop around its own, or NO_INDEX.
	uint32_t outer_loop;
};

/// Fills in `flows`, which has an item for each of the function's blocks. On entry they are zero,
/// but for `is_cold` on the blocks that are known to fail.
void flow_analyze(const struct ir_summary *summary, const struct summary_function *function,
		  struct block_flow *flows);
