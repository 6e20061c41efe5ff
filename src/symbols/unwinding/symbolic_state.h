/// What the registers hold after some instructions, in terms of what they held before. It follows
/// just what compilers do to make and remove a frame; all else becomes unknown.
#pragma once

#include "symbols/machine_code.h"
#include "symbols/unwinding/frame_rules.h"

enum symbolic_kind {
	SYMBOLIC_UNKNOWN,
	/// The first value of the register `base`, plus `offset`.
	SYMBOLIC_SUM,
	/// What memory first held at that sum.
	SYMBOLIC_LOADED,
};

struct symbolic_value {
	/// An enum symbolic_kind.
	uint8_t kind;
	uint8_t base;
	int64_t offset;
};

enum {
	SYMBOLIC_MAX_STORES = 16
};

struct symbolic_store {
	struct symbolic_value address;
	struct symbolic_value value;
};

struct symbolic_state {
	struct symbolic_value registers[UNWIND_RIP];
	struct symbolic_store stores[SYMBOLIC_MAX_STORES];
	size_t store_count;
	/// A store did not fit, so no load can be trusted.
	bool has_lost_store;
};

struct symbolic_state symbolic_state_initial(void);
/// A call is taken to return, and to keep to the ABI.
void symbolic_state_run(struct symbolic_state *state,
			const struct machine_instruction *instruction);

struct symbolic_value symbolic_add(struct symbolic_value value, int64_t amount);
bool symbolic_equal(struct symbolic_value left, struct symbolic_value right);
