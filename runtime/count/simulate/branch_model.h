/// A branch predictor: two-bit counters for conditional branches, chosen by the branch's address
/// and the latest outcomes, and the last target for indirect ones. Returns are never mispredicted.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	BRANCH_HISTORY_BITS = 7,
	BRANCH_ADDRESS_BITS = 7,
	BRANCH_TARGET_COUNT = 512,
	/// The ends of a counter's range. A branch that agrees with one leaves it there.
	BRANCH_SURELY_NOT_TAKEN = 0,
	BRANCH_SURELY_TAKEN = 3,
	/// After so many equal outcomes of one branch, another is predicted and changes nothing.
	BRANCH_SETTLING_COUNT = BRANCH_HISTORY_BITS + 3,
};

/// A zeroed one has seen nothing, and predicts "not taken".
struct branch_predictor {
	/// The latest outcome is the lowest bit.
	uint64_t history;
	uint8_t counters[1 << BRANCH_ADDRESS_BITS][1 << BRANCH_HISTORY_BITS];
	uint64_t targets[BRANCH_TARGET_COUNT];
};

/// Learns the outcome, and returns whether it was mispredicted.
static inline bool branch_conditional(struct branch_predictor *predictor, uint64_t address,
				      bool taken)
{
	static const uint8_t next_counter[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
	uint64_t history = predictor->history;
	uint8_t *counter = &predictor->counters[address % (1 << BRANCH_ADDRESS_BITS)]
					       [history % (1 << BRANCH_HISTORY_BITS)];
	uint8_t before = *counter;
	*counter = next_counter[taken][before];
	predictor->history = 2 * history + taken;
	return before / 2 != taken;
}

/// Learns the target, and returns whether it was mispredicted.
static inline bool branch_indirect(struct branch_predictor *predictor, uint64_t address,
				   uint64_t target)
{
	uint64_t *last_target = &predictor->targets[address % BRANCH_TARGET_COUNT];
	bool mispredicted = *last_target != target;
	*last_target = target;
	return mispredicted;
}
