/// Guesses the values of a program's options, flags and sizes, by following the assignments between
/// its cells (wire/ir_summary.h) in no order. A value is as likely as the likeliest chain of
/// assignments that leads to it, so a default outranks what the option parser may set.
#pragma once

#include "predict/estimates.h"

enum {
	/// A cell with more constants than this counts the others as computed.
	CELL_MAX_CONSTANTS = 4
};

/// Likelihoods run from 0 to 1, which is that of the likeliest assignment.
struct cell {
	struct {
		int32_t number;
		/// 0 for an unused item.
		float likelihood;
	} constants[CELL_MAX_CONSTANTS];
	/// Of a value that is not a known constant.
	float computed;
	/// The weight of its likeliest assignment.
	float heaviest;
};

struct values {
	VEC(struct cell) cells;
	/// From a cell's number.
	struct index_map indices;
};

/// How likely the values are that send a branch one way.
struct verdict {
	float taken;
	float not_taken;
	float unknown;
};

/// Guard the result with values_release().
struct values values_find(const struct program *program, const struct call_graph *calls,
			  const struct estimates *estimates);
void values_release(struct values *values);

/// For the way from `branch` to the block `next`.
struct verdict values_judge(const struct values *values, const struct ir_summary *summary,
			    const struct summary_block *branch, uint32_t next);
/// All that is known of a value.
struct cell values_of(const struct values *values, struct summary_value value);
