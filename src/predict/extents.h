/// How much of the program lies behind a block or a call. Programs are run for their work, so a
/// branch that guards most of the code is seldom skipped, whatever it tests.
#pragma once

#include "predict/estimates.h"
#include "predict/regions.h"

enum amount {
	/// Instructions: all, those in loops, and those that calculate.
	AMOUNT_CODE,
	AMOUNT_LOOP_CODE,
	AMOUNT_ARITHMETIC,
	/// Calls into libraries, and strings that are passed.
	AMOUNT_OUTPUT,
	AMOUNT_INPUT,
	AMOUNT_STRINGS,
	/// Blocks with an error message.
	AMOUNT_COMPLAINTS,
	AMOUNT_COUNT,
};

struct extent {
	/// A callee's are shared evenly among the calls to it.
	float amounts[AMOUNT_COUNT];
	/// The deepest nest of loops in it and its callees.
	float loop_height;
	/// The most code that one callee has behind it, shared or not.
	float largest_callee;
	/// It holds a return, and a block that fails.
	bool returns;
	bool fails;
};

struct extents {
	/// [nodes]: empty for a hub or a bridge.
	struct regions *regions;
	size_t node_count;
	/// Numbered as estimates.flows: each block with all that it dominates.
	struct extent *blocks;
	/// Of the whole program.
	struct extent total;
};

/// Guard the result with extents_release().
struct extents extents_measure(const struct program *program, const struct call_graph *calls,
			       const struct estimates *estimates);
void extents_release(struct extents *extents);

void extent_add(struct extent *sum, const struct extent *part);
